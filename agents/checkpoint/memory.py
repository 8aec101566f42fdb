"""What an environment remembers between episodes, layer by layer.

What has changed since the agent got it is its state; the rest says which problem it is. A state is
given back only to the same problem, so that what the user passes to `load` is never overwritten.
Where another problem would play differently for want of it, the load is refused.
"""

from collections.abc import Callable, Collection
from typing import Any

import attrs
from gymnasium.wrappers.utils import RunningMeanStd

from ...core import InputError
from ...core.components import attributes, parameters
from ...envs.gymnasium.contents import Held, Path, contents, is_hidden, look_at
from ...envs.gymnasium.origin import Origin, layers_of
from ...envs.gymnasium.wrappers import stateless
from .entries import Entry, is_random, links
from .rehearsal import Rehearsal
from .state import Decoder, Encoder

MAX_KEPT = 2**22
"""Bytes of what never changed, kept in case the constructor drew it at random."""
ENTRY = 64
"""What each thing costs beyond its own bytes."""
REMAKES = 8
"""How often to construct it again, to see whether it does."""


def remember(agent: Any, encoder: Encoder, remade: bool) -> dict[str, Any]:
    """`remade` says whether a load may construct the environment by itself."""
    origins: list[Origin] = agent.env_origin
    # A used object may have come with the very leftovers that it holds now.
    rehearsal = Rehearsal.of(agent) if origins[0].used else None
    records, sure = [], True
    for depth, (layer, origin) in enumerate(zip(layers_of(agent.env), origins, strict=True)):
        now = contents(layer)
        moving = {p for p, held in now.items() if origin.digests.get(p) != held.digest}
        moving |= {p for p, held in now.items() if is_hidden(held) or _is_statistic(p, now)}
        moving |= origin.moving | (rehearsal.changed[depth] if rehearsal else set())
        moving |= origin.digests.keys() - now.keys()
        moving = {p for p in moving if not _within(p[:-1], moving)}
        state = [Entry.of(p, now.get(p), origin.digests.get(p), encoder) for p in sorted(moving)]
        sure = sure and all(now[p].plain or is_random(now[p].value) for p in moving & now.keys())
        fixed = {p: held for p, held in now.items() if held.plain and not _within(p, moving)}
        kept = remade and sum(held.size + ENTRY for held in fixed.values()) <= MAX_KEPT
        records.append(
            {
                "class": type(layer).__name__,
                "used": origin.used,
                "problem": _problem(now, moving),
                "state": [attrs.asdict(entry, recurse=False) for entry in state],
                "fixed": [[p, encoder.encode(h.value, "env")] for p, h in fixed.items() if kept],
            }
        )
    played = [] if sure else [Rehearsal.of(agent).digest for _ in range(2)]
    return {"layers": records, "rehearsals": played}


def recall(record: Any, agent: Any, decoder: Decoder, again: Callable[[], Any] | None) -> None:
    """`again` makes another such environment, unless the user chose this one."""
    saved = _matched(record["layers"], layers_of(agent.env))
    if again:
        _redraw(saved, agent, decoder, again)
    origins, same, due = Origin.of(agent.env), len(saved) == len(record["layers"]), {}
    withheld: dict[int, list[Entry]] = {}
    for depth, layer in saved.items():
        mine, entries = layers_of(agent.env)[depth], _entries(layer)
        now, alike = contents(mine), _is_same(layer, mine)
        used = layer["used"] or origins[depth].used
        free = [e for e in entries if again or not _was_chosen(e, now, used)]
        wanted = list(free) if alike else []
        wanted += [e for e in entries if _is_statistic(e.path, now) and e not in wanted]
        due[depth] = [entry for entry in wanted if not entry.is_in(now)]
        withheld[depth] = [e for e in free if e not in wanted and _is_missed(e, now)]
        moving = frozenset(entry.path for entry in entries if alike)
        origins[depth], same = attrs.evolve(origins[depth], moving=moving), same and alike
        same = same and len(wanted) == len(entries)
    if (
        any(entry.data for entries in due.values() for entry in entries)
        and agent.env_spec is None
        and hasattr(agent.env, "detach")
    ):
        agent.env.detach()
    agent.env_origin, stack = origins, layers_of(agent.env)
    lost = [name for d, entries in due.items() for name in _put(entries, stack[d], decoder)]
    _refuse_if_needed(withheld, saved, agent, decoder)
    # `reset` may well replace what was lost. Where episodes repeat at all, they tell.
    played = set(record["rehearsals"])
    if lost and same and len(played) == 1 and (None in played or _differs(agent, played)):
        raise InputError(
            f"Its environment had state in {', '.join(lost[:5])}, which cannot be restored. Keep "
            "that in arrays, numbers, lists or dictionaries. To go on without it, name the "
            "attribute in the environment's `stateless_attributes`."
        )


def recall_version_1(state: dict[str, Any], agent: Any, decoder: Decoder, as_saved: bool) -> None:
    """That format kept a native environment's plain attributes, whether they change or not."""
    held = attributes(agent.env)
    saved = {name: look_at(decoder.decode(data)) for name, data in state.items() if name in held}
    differing = {name for name in saved if saved[name].digest != look_at(held[name]).digest}
    if differing and not as_saved and differing - {p[0] for p in Rehearsal.of(agent).changed[0]}:
        return
    decoder.decode({"object": {name: state[name] for name in differing}}, agent.env)


def _refuse_if_needed(
    withheld: dict[int, list[Entry]], saved: dict[int, Any], agent: Any, decoder: Decoder
) -> None:
    """Nothing tells a path or a flag from a price, so nothing tells whether the state fits."""
    for depth, entries in withheld.items():

        def give(env: Any, depth: int = depth) -> None:
            _put(withheld[depth], layers_of(env)[depth], decoder)

        without = Rehearsal.of(agent).digest if entries else None
        if without and Rehearsal.of(agent, give).digest != without == Rehearsal.of(agent).digest:
            layer = layers_of(agent.env)[depth]
            state = sorted({entry.path[0] for entry in entries})
            raise InputError(
                f"{type(layer).__name__} has another {', '.join(_others(saved[depth], layer)[:5])} "
                f"than it was saved with, and its episodes depend on saved state "
                f"({', '.join(state[:5])}). If that state still holds, name what differs in the "
                "class's `stateless_attributes`. To do without it, load with env_state=False."
            )


def _is_missed(entry: Entry, now: dict[Path, Held]) -> bool:
    """Another generator gives other episodes, but of the same problem."""
    held = now.get(entry.path)
    chance = entry.path[-1].startswith("_np_random") or (held and is_random(held.value))
    return bool(entry.data) and not chance and not entry.is_in(now)


def _put(entries: list[Entry], layer: object, decoder: Decoder) -> list[str]:
    """The names of those that could not be put back. Arrays go before their views."""
    now = contents(layer) if entries else {}
    linked = links([entry.path for entry in entries], now)
    ordered = sorted(entries, key=lambda entry: entry.path not in linked)
    return [e.name(layer) for e in ordered if not e.put(now, decoder, e.path in linked)]


def _redraw(saved: dict[int, Any], agent: Any, decoder: Decoder, again: Callable[[], Any]) -> None:
    """Give back what a constructor draws at random. If it does not, its code was edited."""
    stack = layers_of(agent.env)
    for depth, layer in saved.items():
        if _is_same(layer, stack[depth]):
            continue
        mine, moving = contents(stack[depth]), {entry.path for entry in _entries(layer)}
        drawn: set[Path] = set()
        for _ in range(REMAKES if layer["fixed"] else 1):
            other = Origin.of(again())[depth].digests
            drawn = {p for p in mine if other.get(p) != mine[p].digest and not _within(p, moving)}
            if drawn:
                break
        for path, data in layer["fixed"] if drawn else ():
            Entry(path, None, None, {"value": data}).put(mine, decoder)
        if drawn and not _is_same(layer, stack[depth]):
            raise InputError(
                f"The constructor of {layer['class']} draws {'.'.join(min(drawn))} at random, and "
                "it was too large or not plain enough to save. Pass the same environment as env=."
            )


def _matched(saved: list[Any], stack: list[Any]) -> dict[int, Any]:
    """For each layer's depth, the record of the same class, from the inside out."""
    left, matched = saved[::-1], {}
    for depth in reversed(range(len(stack))):
        if layer := next((x for x in left if x["class"] == type(stack[depth]).__name__), None):
            matched[depth] = left.pop(left.index(layer))
    return matched


def _entries(layer: Any) -> list[Entry]:
    return [Entry(**entry) for entry in layer["state"]]


def _is_same(layer: Any, mine: object) -> bool:
    return not _others(layer, mine)


def _others(layer: Any, mine: object) -> list[str]:
    """The attributes that make it another problem."""
    moving = {entry.path for entry in _entries(layer)}
    then, now = layer["problem"], _problem(contents(mine), moving)
    return sorted({name for name, _ in then.items() ^ now.items()} - {*stateless(mine)})


def _problem(now: dict[Path, Held], moving: Collection[Path]) -> dict[str, str]:
    """For each attribute, a digest of what never changed in it."""
    found: dict[str, str] = {}
    for path, held in sorted(now.items()):
        # Anyone may have sampled from its spaces.
        if held.digest and not _within(path, moving) and path[-1] != "_np_random":
            found[path[0]] = look_at((found.get(path[0]), *path, held.digest)).digest
    return found


def _was_chosen(entry: Entry, now: dict[Path, Held], used: bool) -> bool:
    """Whether the user's object starts this part of the state from a value of its own."""
    held = now.get(entry.path)
    if held is None or held.digest in (entry.began, entry.digest) or is_random(held.value):
        return False
    return not used or entry.path[-1].lstrip("_") in parameters(type(now[entry.path[:-1]].value))


def _is_statistic(path: Path, now: dict[Path, Held]) -> bool:
    """The table's cells are in the units of a normalizing wrapper, even of one that is frozen."""
    return bool(path) and isinstance(getattr(now.get(path[:-1]), "value", None), RunningMeanStd)


def _within(path: Path, wholes: Collection[Path]) -> bool:
    return any(path[:end] in wholes for end in range(1, len(path) + 1))


def _differs(agent: Any, played: set[str | None]) -> bool:
    return Rehearsal.of(agent).digest not in played
