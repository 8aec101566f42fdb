"""Property tests for your own components. docs/guides/testing.md shows their use.

In a pytest file, one line gives a test for each check:

    test_contract = conformance_tests(MyImprover())

The kit loads on first use, so that the solver in `conformance.exact` does not wait for Hypothesis.
"""

import importlib
from typing import TYPE_CHECKING

__all__ = ["CHECKS", "Problem", "Report", "Result", "check", "conformance_tests", "strategies"]

if TYPE_CHECKING:
    from . import strategies
    from .convergence import Problem
    from .runner import CHECKS, Report, Result, check, conformance_tests
else:

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        if name == "strategies":
            return importlib.import_module(".strategies", __name__)
        home = ".convergence" if name == "Problem" else ".runner"
        return getattr(importlib.import_module(home, __name__), name)
