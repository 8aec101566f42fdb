"""One run of race.py with Stable-Baselines3: `race_peers.py ppo|dqn TASK SEED CAP`.

The settings are those that RL Baselines3 Zoo (MIT) has tuned for each task, in its
hyperparams/ppo.yml and hyperparams/dqn.yml.
"""

import sys

import gymnasium as gym
import numpy as np
import torch
import torch._dynamo  # The first optimiser would import it, on the clock.
from race_rules import Referee
from stable_baselines3 import DQN, PPO
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import VecNormalize

WIDE = {"policy_kwargs": {"net_arch": [256, 256]}}
DQN_HARDER = WIDE | {
    "budget": 100_000,
    "learning_rate": 6.3e-4,
    "batch_size": 128,
    "buffer_size": 50_000,
    "learning_starts": 0,
    "target_update_interval": 250,
    "train_freq": 4,
    "gradient_steps": -1,
    "exploration_fraction": 0.12,
    "exploration_final_eps": 0.1,
}
SETTINGS = {
    ("ppo", "CartPole-v1"): {
        "budget": 100_000,
        "copies": 8,
        "n_steps": 32,
        "batch_size": 256,
        "gae_lambda": 0.8,
        "gamma": 0.98,
        "n_epochs": 20,
        "learning_rate": lambda left: 0.001 * left,
        "clip_range": lambda left: 0.2 * left,
    },
    ("ppo", "Acrobot-v1"): {
        "budget": 1_000_000,
        "copies": 16,
        "normalize": True,
        "n_steps": 256,
        "gae_lambda": 0.94,
        "n_epochs": 4,
    },
    ("ppo", "LunarLander-v3"): {
        "budget": 1_000_000,
        "copies": 16,
        "n_steps": 1024,
        "gae_lambda": 0.98,
        "gamma": 0.999,
        "n_epochs": 4,
        "ent_coef": 0.01,
    },
    ("dqn", "CartPole-v1"): WIDE
    | {
        "budget": 50_000,
        "learning_rate": 2.3e-3,
        "batch_size": 64,
        "buffer_size": 100_000,
        "learning_starts": 1000,
        "target_update_interval": 10,
        "train_freq": 256,
        "gradient_steps": 128,
        "exploration_fraction": 0.16,
        "exploration_final_eps": 0.04,
    },
    ("dqn", "Acrobot-v1"): DQN_HARDER,
    ("dqn", "LunarLander-v3"): DQN_HARDER,
}


def score(episodes, seed):
    """The episodes run side by side, so that the network is asked about all at once."""
    games = [gym.make(referee.task) for _ in range(episodes)]
    seen = {game: game.reset(seed=1000 * seed + n)[0] for n, game in enumerate(games)}
    total, shown = 0.0, env.normalize_obs if isinstance(env, VecNormalize) else np.asarray
    while seen:
        actions, _ = model.predict(shown(np.array(list(seen.values()))), deterministic=True)
        for game, action in zip(list(seen), actions, strict=True):
            seen[game], reward, terminated, truncated, _ = game.step(action)
            total += reward
            if terminated or truncated:
                del seen[game]
    return total / episodes


class Finish(BaseCallback):
    over = False

    def _on_rollout_start(self):
        """The network has just been updated."""
        self.over = referee.is_over(self.model.num_timesteps, score)

    def _on_step(self):
        return not self.over


torch.set_num_threads(1)
referee = Referee()
settings = SETTINGS[sys.argv[1], referee.task]
budget = settings.pop("budget")
env = make_vec_env(referee.task, settings.pop("copies", 1), referee.seed)
if settings.pop("normalize", False):
    env = VecNormalize(env)
algorithm = {"ppo": PPO, "dqn": DQN}[sys.argv[1]]
model = algorithm("MlpPolicy", env, seed=referee.seed, device="cpu", **settings)
model.learn(budget, Finish())
referee.report()
