"""Helps a discretizer to write its lookup as Python source, for an exported policy."""

from collections.abc import Iterable


def listing(name: str, items: Iterable[object]) -> str:
    """The statement `name = [...]`, an item to a line, for `source`.

    Items are made of Python's own containers and finite numbers, such as `tolist` gives.
    """
    return f"{name} = [\n" + "".join(f"    {item!r},\n" for item in items) + "]\n"
