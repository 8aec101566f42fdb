"""Compose an agent from objects, stop it once it is good, and use it in Gymnasium."""

import gymnasium

from montecontrol.agents import MonteCarloAgent
from montecontrol.plugins import EpsilonGreedy, EveryVisit, Linear, Uniform

agent = MonteCarloAgent(
    "CartPole-v1",
    discretizer=Uniform(bins=6, low=[-1.2, -1, -0.1, -0.8], high=[1.2, 1, 0.1, 0.8]),
    estimator=EveryVisit(recency=3),
    improver=EpsilonGreedy(Linear(start=0.3, end=0.02, episodes=2000)),
    seed=0,
)
agent.train(20_000, callback=lambda agent: agent.evaluate(20).mean == 500, every=250)
print(f"Stopped after {agent.episodes} episodes.")

env = gymnasium.make("CartPole-v1")
observation, _ = env.reset(seed=1)
total, done = 0.0, False
while not done:
    observation, reward, terminated, truncated, _ = env.step(agent.act(observation))
    total, done = total + float(reward), terminated or truncated
print(f"Return in Gymnasium: {total}")
