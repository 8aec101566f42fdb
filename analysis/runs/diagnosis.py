"""Why a run ended badly, where that can be seen, and what to do about it."""

from collections.abc import Iterator

import numpy as np

from ...agents import History, MonteCarloAgent, readable
from ...support.text import short
from .baselines import Baselines, BaselineScore

MIN_EPISODES = 20
"""Training of fewer episodes is too short to diagnose."""
ADVISED = "auto"
"""The estimator to try where another has failed."""


def notes(agent: MonteCarloAgent, greedy: History | None) -> Iterator[str]:
    """Sentences for the summary, whatever the agent scored."""
    played = [each for each in (agent.history, greedy) if each]
    capped = [int(each.capped.sum()) if each else 0 for each in (agent.history, greedy)]
    if agent.task.kind.ends:
        if any(capped):
            yield (
                f"The environment has no time limit, and the agent cut {capped[0]:,} training and "
                f"{capped[1]:,} greedy episodes that did not end. Their returns stop at the cut. "
                "Give max_steps to choose it."
            )
        if played and all(each.truncated.all() for each in played):
            remedy = "If the task has no end, give continuing=True (--continuing)."
            if agent.task.kind.players > 1:
                remedy = "Raise the limit on its moves, or end it with a result."
            yield f"Every {agent.task.kind.entry} was cut short. {remedy}"
    yield from _training_problems(agent, greedy)


def warning(agent: MonteCarloAgent, greedy: History, baselines: Baselines) -> str | None:
    """A warning with the likely cause, if the agent fails to beat a baseline; otherwise None."""
    ours, rivals = baselines.greedy, {"acting at random": baselines.random}
    if baselines.constant_action is not None:
        where = " where it is legal" if agent.settings.masks else ""
        action = readable.names(agent).actions[baselines.constant_action]
        rivals[f"always taking the action {action}{where}"] = baselines.constant
    verdicts = {}
    for name, score in rivals.items():
        if score and not ours.beats(score):
            how = "worse" if score.beats(ours) else "no better"
            verdicts[f"{how} than {name} ({_as_text(score)})"] = score
    if not verdicts:
        return None
    cause = next(_likely_causes(agent, greedy, baselines, max(verdicts.values())))
    return f"The policy scores {_as_text(ours)}: {', and '.join(verdicts)}. {cause}"


def _likely_causes(
    agent: MonteCarloAgent, greedy: History, baselines: Baselines, rival: BaselineScore
) -> Iterator[str]:
    """Yield explanations of a poor score, the most specific first. There is always at least one."""
    ours, counts, gamma = baselines.greedy, agent.table.counts, agent.task.gamma
    if not counts.any():
        yield "It has learned nothing yet, as training has not finished an episode."
    yield from _training_problems(agent, greedy)
    if len(agent.history) > 1 and np.ptp(agent.history.returns) == 0:
        yield (
            "Every training episode had the same return, so nothing set the actions apart. Check "
            f"the reward, or train for longer.{_other_estimator(agent)}"
        )
    if baselines.random and ours.beats(baselines.random) and ours.ties(rival):
        yield (
            "Either one action is about the best everywhere, or the agent has not found what in "
            "the observation should change it."
        )
    if rival.beats(ours) and ours.length < rival.length / 2 and not greedy.truncated.any():
        yield (
            f"It quits early, after {ours.length:.3g} steps against {rival.length:.3g}, as if "
            f"going on cost more. Mask the actions that are never allowed.{_other_estimator(agent)}"
        )
    if gamma < 0.95 and gamma**rival.length < 0.1:
        yield f"At gamma = {gamma:g}, it hardly sees the later rewards of an episode. Raise gamma."
    if not agent.settings.masks and (counts[counts.any(axis=1)] == 0).mean() > 0.5:
        yield (
            f"Most of the {agent.task.actions:,} actions were never tried in the cells that it "
            "met. Offer fewer, or train for longer."
        )
    yield (
        "It has probably seen too little for the noise in the returns. Train for longer."
        f"{_other_estimator(agent)} If that fails, the observation may lack what the reward "
        "depends on."
    )


def _training_problems(agent: MonteCarloAgent, greedy: History | None) -> Iterator[str]:
    history, table = agent.history, agent.table
    if len(history) < MIN_EPISODES:
        return
    ended = ~history.truncated
    # A task that never ends by design, such as balancing, pays for doing better.
    unrewarded = np.ptp(history.returns / history.lengths) == 0 or history.capped.any()
    if not ended.any() and unrewarded and agent.task.kind.ends:
        yield (
            "No episode ever ended, so a goal, if there is one, has not been seen. Try "
            f"a longer max_steps, or exploring_starts.{_other_estimator(agent)}"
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
                f"longer.{_other_estimator(agent)}"
            )


def _other_estimator(agent: MonteCarloAgent) -> str:
    """A sentence to append, unless the agent follows that advice already."""
    is_used = isinstance(agent.estimator, agent.registry.find("estimator", ADVISED).item)
    return "" if is_used else f' Or try estimator="{ADVISED}".'


def _as_text(score: BaselineScore) -> str:
    error = f" +/- {short(float(f'{score.standard_error:.2g}'))}" if score.standard_error else ""
    return short(score.mean) + error
