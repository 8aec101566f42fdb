import attrs

from montecontrol.core import compilable


@compilable
@attrs.define
class Hashed:
    """Rounds each axis to a multiple of `width` and hashes the result. It needs no bounds."""

    width: float = 1.0
    cells: int = 10_007

    def cell(self, observation):
        cell = 0
        for x in observation:
            steps = min(max(x / self.width, -1e9), 1e9)
            cell = (cell * 131 + round(steps)) % self.cells
        return cell
