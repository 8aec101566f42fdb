"""Sutton & Barto, figure 5.2: Blackjack's optimal policy and values, by exploring starts."""

from montecontrol.agents import MonteCarloAgent
from montecontrol.analysis import plots

agent = MonteCarloAgent(
    "Blackjack-v1",
    estimator="first-visit",
    improver="greedy",
    exploring_starts="state-action",
    gamma=1,
    seed=0,
)
agent.train(10_000_000)
plots.save(plots.plot_blackjack, agent, "figure_5_2.png")
