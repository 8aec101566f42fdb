"""The loop's error messages. Compiled code cannot format text, so the trainer fills the blanks."""

BAD_OBSERVATION = "The environment {env} gave an observation that is not finite: {observation}."
BAD_REWARD = "The environment {env} gave a reward that is not finite: {reward}."
NO_ACTION = "The environment {env} allows no action, though the episode has not ended."
ILLEGAL_OPENING = "The environment {env} does not allow the opening action."
NOT_CONTINUING = (
    "The environment {env} ended an episode, and continuing=True is for a task that never ends. "
    "Leave `continuing` out, or let the environment start again by itself."
)
BAD_CELL = (
    "The discretizer {discretizer} has no cell from 0 to {last_cell} for {observation}. "
    "Either it is out of range, or the observation is outside its space."
)
BAD_PROBABILITIES = (
    "The improver {asked} gave the probabilities {answer}. They must be non-negative, "
    "sum to 1, and be 0 on masked actions; and be written into `out`, not returned."
)
NO_COVERAGE = (
    "The behaviour policy {improver} gave {behaviour}, which does not cover the target policy "
    "{target_improver}'s {target}. Off-policy learning needs a chance of every action that the "
    "target may take: keep epsilon above 0."
)
BAD_UPDATE = (
    "The estimator {estimator} made a value, count, weight or column that is not finite, or a "
    "count or weight below 0."
)
