"""Every picture that applies to an agent."""

import copy
import itertools
import warnings
from pathlib import Path

import gymnasium
import numpy as np
from PIL import Image

from ...agents import MonteCarloAgent
from ...agents.runtime.sampling import roam
from ...core import InputError
from ...core.components import title
from ...core.files import replacing
from .canvas import save
from .curves import plot_curve
from .policies import is_blackjack, plot_blackjack, plot_grid, plot_slice, plot_visits

MAX_STEPS, MAX_FRAMES, WIDTH = 500, 125, 360


def show(agent: MonteCarloAgent, folder: str | Path) -> list[Path]:
    """Write the pictures into `folder`, and return their paths. A GIF that fails is a warning."""
    plots = {"curve": plot_curve, "visits": plot_visits}
    if hasattr(agent.env, "grid"):
        plots["grid"] = plot_grid
    elif is_blackjack(agent):
        plots["blackjack"] = plot_blackjack
    elif len(agent.task.axes) > 1:
        plots["slice"] = plot_slice
    Path(folder).mkdir(parents=True, exist_ok=True)
    paths = [Path(folder, f"{name}.png") for name in plots]
    for plot, path in zip(plots.values(), paths, strict=True):
        save(plot, agent, path)
    if hasattr(agent.env, "render"):
        try:
            paths.append(write_gif(agent, Path(folder, "greedy.gif")))
        except InputError as error:
            warnings.warn(f"No GIF. {error}", stacklevel=2)
    return paths


def write_gif(agent: MonteCarloAgent, path: str | Path) -> Path:
    """One greedy episode, or its first 500 steps."""
    env, frames = copy.deepcopy(agent.env), []
    steps = roam(env, agent.settings, agent.task.actions, agent.greedy_at)
    for observation, last in itertools.islice(steps, MAX_STEPS):
        try:
            picture = env.render(observation) if hasattr(env, "render") else None
        except gymnasium.error.DependencyNotInstalled:
            raise InputError(
                'Drawing needs pygame-ce. In the clone: pip install ".[gif]"'
            ) from None
        if picture is None:
            raise InputError(f"{title(env)} cannot draw itself.")
        frames.append(Image.fromarray(np.asarray(picture, np.uint8)))
        frames[-1].thumbnail((WIDTH, WIDTH))
        if last:
            break
    stride = -(-len(frames) // MAX_FRAMES)
    first, *rest = frames[::stride]
    pause = 300 if len(frames) < 50 else 25 * stride
    with replacing(path) as file:
        first.save(file, "GIF", save_all=True, append_images=rest, duration=pause, loop=0)
    return Path(path)
