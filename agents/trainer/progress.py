"""The bar of `train(progress=True)`, in a terminal or a notebook."""

import contextlib
from collections.abc import Callable, Iterator


@contextlib.contextmanager
def progress_bar(total: int, unit: str) -> Iterator[Callable[[int], object]]:
    """Yields `show(done)`."""
    from tqdm.auto import tqdm

    with tqdm(total=total, desc="Training", unit=f" {unit}") as bar:
        yield lambda done: bar.update(done - bar.n)
