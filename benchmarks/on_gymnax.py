"""The same control on gymnax: `scan` over episodes, `while_loop` over steps."""

import functools
import time

import gymnax
import jax
import jax.numpy as jnp
from baselines import EDGES, EPSILON

ENV, PARAMS = gymnax.make("CartPole-v1")
LIMIT, CELLS = 500, 6**4
PLACES = 6 ** jnp.arange(4)


def episode(table, inputs):
    (totals, counts), (key, epsilon) = table, inputs
    reset_key, dice_key = jax.random.split(key)
    dice = jax.random.uniform(dice_key, (LIMIT,))  # One draw for the episode beats one a step.

    def step(carry):
        t, observation, state, pairs, _ = carry
        cell = (observation[:, None] >= EDGES).sum(axis=1) @ PLACES
        left, right = (totals[2 * cell + a] / jnp.maximum(counts[2 * cell + a], 1) for a in (0, 1))
        chance = jnp.where(left == right, 0.5, epsilon / 2 + (1 - epsilon) * (right > left))
        action = (dice[t] < chance).astype(jnp.int32)
        # `step` would also work out a reset at every step.
        observation, state, _, done, _ = ENV.step_env(key, state, action, PARAMS)
        return t + 1, observation, state, pairs.at[t].set(2 * cell + action), done

    start = (0, *ENV.reset_env(reset_key, PARAMS), jnp.zeros(LIMIT, jnp.int32), False)
    length, _, _, pairs, _ = jax.lax.while_loop(lambda c: ~c[4] & (c[0] < LIMIT), step, start)
    returns = jnp.maximum(length - jnp.arange(LIMIT), 0)
    return (totals.at[pairs].add(returns), counts.at[pairs].add(returns > 0)), length


@functools.cache
def compiled(episodes):
    def train(key):
        inputs = jax.random.split(key, episodes), EPSILON * (1 - jnp.arange(episodes) / episodes)
        return jax.lax.scan(episode, (jnp.zeros(2 * CELLS),) * 2, inputs)[1].sum()

    return jax.jit(train).lower(jax.random.key(0)).compile()


def on_gymnax(episodes):
    train, started = compiled(episodes), time.perf_counter()
    return int(train(jax.random.key(0))) / (time.perf_counter() - started)
