"""The built-in recipes: one experiment to each TOML file in this folder."""

import tomllib
from pathlib import Path
from typing import Any

from ...core import hookimpl
from ...support.files import read_text


@hookimpl
def register_recipes() -> dict[str, dict[str, Any]]:
    files = sorted(Path(__file__).parent.glob("*.toml"))
    return {file.stem: tomllib.loads(read_text(file)) for file in files}
