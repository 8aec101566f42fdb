# pyright: reportIncompatibleMethodOverride=false, reportPrivateImportUsage=false
"""Makes the bounds checks of built-in code cheap.

Built-ins never count from the end of an array. With their indices read as unsigned, a negative
one is out of range instead of wrapping round, and the whole check is a single comparison.
"""

from typing import Any

from numba.core import ir, types
from numba.core.rewrites import Rewrite, register_rewrite

from .layout import is_built_in


def _unsigned(index: Any) -> Any:
    if isinstance(index, types.BaseTuple):
        return types.Tuple([_unsigned(part) for part in index])  # pyright: ignore
    return types.uintp if isinstance(index, types.Integer) else index


@register_rewrite("after-inference")
class UnsignedIndices(Rewrite):
    def match(self, func_ir: Any, block: Any, typemap: Any, calltypes: Any) -> bool:
        if is_built_in(func_ir.func_id.func):
            for node in (*block.find_exprs("getitem"), *block.find_insts(ir.SetItem)):
                array, index, *value = calltypes[node].args
                if isinstance(array, types.Array):
                    changed = calltypes.pop(node).replace(args=(array, _unsigned(index), *value))
                    calltypes[node] = changed
        return False  # Only types have changed, so there is no block to replace.
