"""Greedy episodes on a copy of the environment, and GIFs of them."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from ...agents import MonteCarloAgent
from ...agents.rollouts import Rollout
from ...core import Floats, InputError
from ...core.capabilities import has
from ...support import outputs
from .canvas import env_name

MAX_STEPS, MAX_FRAMES, WIDTH, COLOURS = 1000, 150, 360, 64


def greedy_episode(agent: MonteCarloAgent, rollout: Rollout, limit: int) -> Iterator[Floats]:
    """Play a greedy episode of at most `limit` steps, and yield each observation.

    The last observation is included. At each yield, the environment is still in that state.
    """
    rollout.reset()
    yield rollout.observation.copy()
    for _ in rollout.steps(agent.greedy_at, min(limit, agent.task.max_steps), reset=False):
        yield rollout.observation.copy()


def write_gif(agent: MonteCarloAgent, path: str | Path, seed: int | None = None) -> Path:
    """Record one greedy episode, or its first 1,000 steps, in about 150 frames at most.

    Args:
        agent: its environment must have `render`.
        path: a name that ends in .gif. Only a GIF that this function wrote is replaced.
        seed: picks the episode. By default, the agent's own.

    Returns:
        The path.

    Raises:
        InputError: if the environment cannot draw itself.
    """
    if not has(agent.env, "render"):
        raise InputError(f"{env_name(agent)} cannot draw itself.")
    frames, stride, last = [], 1, np.zeros((1, 1, 3), np.uint8)
    try:
        with agent.rollout(seed, drawn=True) as rollout:
            for step, observation in enumerate(greedy_episode(agent, rollout, MAX_STEPS)):
                # Every step is drawn, since `render` may advance animations such as smoke.
                if (picture := rollout.env.render(observation)) is None:
                    raise InputError(f"{env_name(agent)} cannot draw itself.")
                last = np.array(picture, np.uint8)
                if step % stride == 0:
                    frames.append(_thumbnail(last))
                if len(frames) > MAX_FRAMES:
                    frames, stride = frames[::2], 2 * stride
    except gymnasium.error.DependencyNotInstalled:
        raise InputError('Drawing needs pygame-ce. In the clone: pip install ".[gif]"') from None
    pause = 300 if len(frames) < 50 else 20 * stride + 10
    first, *rest = _in_one_palette([*frames, _thumbnail(last)])
    with outputs.GIF.write(path) as file:
        timing: dict[str, Any] = {"duration": [pause] * len(frames) + [1000], "loop": 0}
        first.save(file, "GIF", save_all=True, append_images=rest, comment="montecontrol", **timing)
    return Path(path)


def _thumbnail(picture: NDArray[np.uint8]) -> Image.Image:
    image = Image.fromarray(picture).convert("RGB")
    image.thumbnail((WIDTH, WIDTH))
    return image


def _in_one_palette(frames: list[Image.Image]) -> list[Image.Image]:
    """Give all frames one palette, so that the GIF stores only the changes between them."""
    some = frames[:: len(frames) // 16 + 1] + frames[-1:]
    pixels = np.concatenate([np.array(frame).reshape(-1, 1, 3) for frame in some])
    palette = Image.fromarray(pixels).quantize(COLOURS, Image.Quantize.FASTOCTREE)
    return [frame.quantize(palette=palette, dither=Image.Dither.NONE) for frame in frames]
