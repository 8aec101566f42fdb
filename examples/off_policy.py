"""Learn the greedy policy from a random one's episodes, and compare it with the optimum."""

from montecontrol.agents import MonteCarloAgent
from montecontrol.analysis import summarize

agent = MonteCarloAgent("Blackjack-v1", estimator="weighted", improver="fixed", gamma=1, seed=0)
agent.train(2_000_000)
summary = summarize(agent)
print(f"Exact return {summary['exact_return']:.4f}, optimum {summary['optimal_return']:.4f}")
print(*summary["notes"], sep="\n")
