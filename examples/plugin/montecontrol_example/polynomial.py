import attrs

from montecontrol.core import compilable


@compilable
@attrs.define
class Polynomial:
    """First-visit, with the step size 1 / n ** `power`. Below 1, old returns fade."""

    power: float = attrs.field(default=0.8, converter=float)

    def update(self, table, episode):
        g = 0.0
        for t in range(len(episode.cells) - 1, -1, -1):
            g = episode.rewards[t] + episode.gamma * g
            if episode.first_pair[t]:
                pair = episode.cells[t], episode.actions[t]
                table.counts[pair] += 1
                table.values[pair] += (g - table.values[pair]) / table.counts[pair] ** self.power
