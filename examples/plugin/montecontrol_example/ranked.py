import attrs

from montecontrol.core import compilable


@compilable
@attrs.define
class Ranked:
    """Each action is `ratio` times as likely as the next better one."""

    ratio: float = 0.1

    def probabilities(self, choice, out):
        for a in range(len(out)):
            if choice.mask[a]:
                better = choice.mask & (choice.values > choice.values[a])
                out[a] = self.ratio ** better.sum()
        out /= out.sum()
