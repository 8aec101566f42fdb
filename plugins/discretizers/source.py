"""Helps a discretizer to write its lookup as Python source, for an exported policy."""

from collections.abc import Iterable


def list_literal(name: str, items: Iterable[object]) -> str:
    """Write the statement `name = [...]`, with an item on each line.

    Args:
        name: The variable's name.
        items: Python's own containers and finite numbers, such as `tolist` gives.

    Returns:
        Python source that ends in a newline.
    """
    return f"{name} = [\n" + "".join(f"    {item!r},\n" for item in items) + "]\n"
