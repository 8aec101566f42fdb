"""An agent's policy alone, as a small compressed snapshot: its cells, values and counts."""

import io
import json
import zipfile
import zlib

import numpy as np

from ...core import CheckpointError
from ...core.components import attributes
from ..trainer.components import AgentComponents
from .decoding import Decoder
from .encoding import Encoder
from .migrations import update_discretizer


def policy_snapshot(components: AgentComponents, max_bytes: float) -> bytes | None:
    """The policy as the contents of an .npz file; None if that would unpack to over `max_bytes`."""
    encoder, file = Encoder(), io.BytesIO()
    text = json.dumps(encoder.encode(_policy(components), "the policy")).encode()
    if len(text) + sum(array.nbytes for array in encoder.arrays) > max_bytes:
        return None
    np.savez_compressed(file, np.frombuffer(text, np.uint8), *encoder.arrays)
    return file.getvalue()


def restore_policy(components: AgentComponents, snapshot: bytes) -> bool:
    """Put a snapshot into the components, unless it is of other cells. Say whether it was.

    Raises:
        CheckpointError: If the snapshot is damaged.
    """
    try:
        with np.load(io.BytesIO(snapshot), allow_pickle=False) as saved:
            text, *arrays = saved.values()
        state = json.loads(text.tobytes())
        values, _, _, discretizer = state["list"]
        update_discretizer(discretizer, arrays)  # It may be of an earlier format.
        is_same_kind = discretizer["object"].keys() <= attributes(components.discretizer).keys()
        if fits := is_same_kind and arrays[values["array"]].shape == components.table.values.shape:
            Decoder(arrays).decode(state, _policy(components))
    except (OSError, EOFError, ValueError, LookupError, zipfile.BadZipFile, zlib.error):
        raise CheckpointError("The snapshot is damaged.") from None
    return fits


def _policy(components: AgentComponents) -> list[object]:
    table = components.table
    return [table.values, table.counts, table.visits, components.discretizer]
