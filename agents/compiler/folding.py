# pyright: reportIncompatibleMethodOverride=false
"""Drops needless LLVM instructions before they are printed and parsed, which is what is slow.

Numba packs every array into a structure and takes it apart again, at each call and each use.
"""

from typing import Any

from llvmlite import ir

PURE = (ir.InsertValue, ir.ExtractValue, ir.LoadInstr, ir.GEPInstr, ir.CastInstr, ir.CompareInstr)


class Builder(ir.IRBuilder):
    def extract_value(self, whole: Any, path: Any, name: str = "") -> Any:
        """What was put there, if that can be seen."""
        path, earlier = list(path) if isinstance(path, list | tuple) else [path], whole
        while isinstance(earlier, ir.InsertValue) and len(earlier.indices) == 1:
            if earlier.indices[0] == path[0]:
                return self.extract_value(earlier.value, path[1:]) if path[1:] else earlier.value
            earlier = earlier.aggregate
        return super().extract_value(earlier, path)


def sweep(function: ir.Function) -> None:
    """Remove what nothing uses."""
    steps = (step for block in function.blocks for step in block.instructions)
    pending, used = [step for step in steps if not isinstance(step, PURE)], set()
    while pending:
        if id(step := pending.pop()) not in used and isinstance(step, ir.Instruction):
            used.add(id(step))
            pending += step.operands
            pending += (value for value, _ in getattr(step, "incomings", ()))
    for block in function.blocks:
        block.instructions = [step for step in block.instructions if id(step) in used]
