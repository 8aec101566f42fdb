"""What every adapter of another library's environments needs: seeds, masks, copies and closing."""

import copy
import pickle
import weakref
from collections.abc import Mapping
from typing import Any, ClassVar, Self

import numpy as np
from gymnasium.spaces import Space

from ..core import Actions, Axes, Bools, ComponentError, Floats, InputError, Mask
from ..core.spaces.masks import find_mask
from .copying import copy_env, is_rebuilt, pack_env
from .layers import layers

SEEDS = 2**31
"""`np.random.seed` takes 32 bits, and a simulator in C often a signed integer."""


class Adapter:
    """An optional base for an `Environment` that steps an object of another library.

    A subclass sets `observation_space` and `action_space`, and writes `reset` and `step`. In return
    the object is copied faithfully for evaluations and studies, and checkpoints keep its state.

    Args:
        adapted: The object. `reset_adapted` needs its `reset(seed=)`, and `owned` its `close()`.
        reset_options: Given to each `reset` of it.
        owned: Whether to close it with the adapter.

    Attributes:
        adapted: The object. Always reach it through here, since a copy of the adapter has its own.
    """

    action_space: Space[Any]
    state_attributes: ClassVar[tuple[str, ...]] = ("_mask",)
    """What a checkpoint keeps of the adapter itself. A subclass adds its own to these."""

    def __init__(
        self, adapted: Any, reset_options: Mapping[str, Any] | None = None, *, owned: bool = False
    ) -> None:
        self._hold(adapted)
        self.reset_options = copy.deepcopy(dict(reset_options)) if reset_options else None
        self._close = weakref.finalize(self, adapted.close) if owned else None
        self._actions: Actions | None = None
        self._mask: Mask = None
        self._keep_alive: object = None

    @property
    def title(self) -> str:
        """What messages call the environment."""
        return type(layers(self.adapted)[-1]).__name__

    @property
    def actions(self) -> Actions:
        """Which element of the action space each number stands for."""
        if self._actions is None:
            self.use_levels(Actions.of(self.action_space))
        return self._actions  # pyright: ignore[reportReturnType]

    def use_levels(self, actions: Actions) -> None:
        """Number the actions as the agent does."""
        self._actions = actions

    def reset_adapted(self, rng: np.random.Generator) -> Any:
        """Reset the object with its options and a seed drawn from `rng`, and give its answer."""
        options = {"options": copy.deepcopy(self.reset_options)} if self.reset_options else {}
        return self.adapted.reset(seed=int(rng.integers(SEEDS)), **options)

    def observe(self, axes: Axes, shown: object, info: object, out: Floats) -> None:
        """Flatten an observation into `out`, and keep its mask for `legal_actions`.

        Args:
            axes: Of the space that the observation should be in.
            shown: The observation, as the object gave it.
            info: The dictionary that came with it, if any. Either may hold an "action_mask".
            out: The row to write.

        Raises:
            ComponentError: If the observation does not have the form of the space.
        """
        self._mask = find_mask(shown, info)
        try:
            axes.write(shown, out)
        except (TypeError, ValueError, LookupError):
            raise ComponentError(
                f"{self.title} showed {shown!r}, which does not have the form of {axes.space}."
            ) from None

    def legal_actions(self, observation: Floats, mask: Bools) -> None:
        """Write the mask that came with the last observation, if one did."""
        if self._mask is not None:
            mask[...] = self._read_mask(self._mask)

    def close(self) -> None:
        """Close the object if it was made for the adapter. A user's object stays open."""
        if self._close:
            self._close()

    def detach(self) -> None:
        """Go on with a copy, and leave the user's object as it is."""
        self._keep_alive = self._keep_alive, self.adapted
        self._hold(copy_env(self.adapted, successor=True))

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        inner = layers(self.adapted)[-1]
        # Closing a copy that draws in the original's window would close that window.
        owned = is_rebuilt(inner) and not getattr(inner, "render_mode", None)
        return self._adapting(copy_env(self.adapted), owned)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"adapted": pack_env(self.adapted), "_close": None, "_keep_alive": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._hold(pickle.loads(state["adapted"]))

    def _hold(self, adapted: Any) -> None:
        self.adapted = adapted

    def _adapting(self, copied: Any, owned: bool) -> Self:
        """An adapter like this one, for a copy of its object."""
        new = object.__new__(type(self))
        close = weakref.finalize(new, layers(copied)[-1].close) if owned else None
        state = {name: copy.copy(vars(self)[name]) for name in self.state_attributes}
        vars(new).update(vars(self) | state, _close=close)
        new._hold(copied)
        return new

    def _read_mask(self, given: Mask) -> Bools:
        try:
            return (self._actions or self.actions).mask(given)
        except InputError as error:
            advice = "To ignore it, give masks=False."
            raise ComponentError(f"For {self.title}, {error} {advice}") from None
