"""Searches through the outcomes of a model, in time linear in their number.

They are plain loops, since a maze can be as deep as it is large, and importing SciPy takes longer
than most searches do.
"""

import numpy as np

from ..spaces.arrays import Bools, Ints


def reached(first: Bools, sources: Ints, targets: Ints) -> Bools:
    """Flags the nodes reachable from those flagged `first`, by edges `sources[i] -> targets[i]`."""
    found = first.copy()
    if not (stack := np.unique(targets[first[sources] & ~first[targets]]).tolist()):
        return found
    found[stack] = True
    seen, (bounds, after) = found.data, _grouped(sources, targets, len(first))
    while stack:
        node = stack.pop()
        for target in after[bounds[node] : bounds[node + 1]]:
            if not seen[target]:
                seen[target] = True
                stack.append(target)
    return found


def sustainable(usable: Bools, pairs: Ints, next_states: Ints) -> Bools:
    """The `usable[state, action]` pairs from which usable pairs can be taken for ever."""
    states, actions = usable.shape
    kept, choices = usable.flatten(), usable.sum(axis=1)
    fatal = kept[pairs] & (choices == 0)[next_states]
    if stuck := np.unique(next_states[fatal]).tolist():
        alive, left = kept.data, choices.data
        bounds, before = _grouped(next_states, pairs, states)
        while stuck:
            state = stuck.pop()
            for pair in before[bounds[state] : bounds[state + 1]]:
                if alive[pair]:
                    alive[pair] = False
                    left[pair // actions] -= 1
                    if not left[pair // actions]:
                        stuck.append(pair // actions)
    return kept.reshape(usable.shape)


def _grouped(keys: Ints, items: Ints, count: int) -> tuple[memoryview, memoryview]:
    """Returns (bounds, items) sorted by key: key k has `items[bounds[k] : bounds[k + 1]]`."""
    bounds = np.append(0, np.bincount(keys, minlength=count).cumsum())
    return bounds.data, items[np.argsort(keys, kind="stable")].data
