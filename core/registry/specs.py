"""Specs: a component's name and options, as `name:key=value,...` or as a table with a `name`."""

import json
import re
import tomllib
from collections.abc import Mapping
from typing import Any, TypeGuard

from ..errors import InputError

Spec = str | Mapping[str, Any]

# A Gymnasium id may hold a colon of its own, so the options start at the first `:key=`.
_OPTIONS = re.compile(r":(?=\s*[\w-]+\s*=)")
# A word or a path needs no quotes, which a shell would strip. Text in quotes is passed over.
_BARE = re.compile(
    r"""  "(?:\\.|[^"\\])*" | '[^']*'
    | =\s*(?!(?i:true|false|inf|nan|none)\s*(?:[,}]|$))
      ((?:[^\W\d]|\.{0,2}[/\\])[^,={}\[\]"'\n]*) (?=[,}]|$)""",
    re.VERBOSE,
)


def parse_spec(spec: Spec) -> tuple[str, dict[str, Any]]:
    """Split a spec into its name and its options.

    Args:
        spec: Text such as `"softmax:temperature=0.5"`, or a mapping with a `name`.

    Returns:
        The name, and a new dictionary of the options.

    Raises:
        InputError: If the options cannot be read, or the mapping has no name.
    """
    if not isinstance(spec, str):
        options = dict(spec)
        if not isinstance(name := options.pop("name", None), str):
            raise InputError(f"The table {dict(spec)!r} needs a `name`.")
        return name, options
    name, *rest = _OPTIONS.split(spec, maxsplit=1)
    text = _BARE.sub(
        lambda m: f"={json.dumps(m[1].strip(), ensure_ascii=False)}" if m[1] else m[0],
        "".join(rest),
    )
    try:
        return name.strip(), tomllib.loads(f"options = {{{text}}}")["options"]
    except tomllib.TOMLDecodeError:
        raise InputError(
            f"Cannot read the options in {spec!r}. Write name:key=value,key=value with each key "
            'once and values as in TOML: 0.1 (not .1), true, [1, 2], "text in quotes".'
        ) from None


def is_spec(value: object) -> TypeGuard[Spec]:
    """Whether `value` names a component, and is not one itself."""
    return isinstance(value, str | Mapping)
