"""Why a run ended badly, where that can be seen, and what to do about it."""

from collections.abc import Iterator

import numpy as np

from ...agents import History, MonteCarloAgent

FEW = 20
"""With fewer episodes, nothing can be told yet."""
BOOTSTRAP = 'estimator="lambda-return"'


def diagnose(agent: MonteCarloAgent, greedy: History | None) -> Iterator[str]:
    history, table = agent.history, agent.table
    capped = [int(each.capped.sum()) if each else 0 for each in (history, greedy)]
    if any(capped):
        yield (
            f"The environment has no time limit, and the agent cut {capped[0]:,} training and "
            f"{capped[1]:,} greedy episodes that did not end. Their returns stop at the cut. Give "
            "max_steps to choose it."
        )
    if len(history) < FEW:
        return
    ended = ~history.truncated
    # A task that never ends by design, such as balancing, pays for doing better.
    rates = history.returns / history.lengths
    if not ended.any() and (np.ptp(rates) == 0 or history.capped.any()):
        yield (
            "No episode ever ended, so a goal, if there is one, has not been seen. Try "
            f"{BOOTSTRAP}, a longer max_steps, or exploring_starts."
        )
    if table.counts[table.visits == 1].sum() > table.counts.sum() / 2:
        yield (
            "Most steps fell in cells that only one episode visited, so little was learned twice. "
            'Use coarser cells, such as discretizer="adaptive" or "forest", or more episodes.'
        )
    if greedy and ended.any() and greedy.truncated.mean() > 0.5:
        stuck, typical = greedy.returns[greedy.truncated].mean(), np.median(history.returns[ended])
        if stuck < typical:
            yield (
                f"The greedy policy circles: {greedy.truncated.sum():,} of {len(greedy):,} "
                "episodes never ended, and scored below the training episodes that did. Train for "
                f"longer, or try {BOOTSTRAP}."
            )
