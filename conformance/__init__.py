"""Property tests for your own components. docs/testing.md lists the checks.

In a pytest file, one line gives a test for each check:

    test_contract = conformance_tests(MyImprover())
"""

from . import strategies
from .convergence import Problem
from .runner import CHECKS, Report, Result, check, conformance_tests

__all__ = ["CHECKS", "Problem", "Report", "Result", "check", "conformance_tests", "strategies"]
