"""Runs Newton's own tests of Steel, from the installed package, with our solver in its place.

    python .ci/newton_steel_tests.py [TEXT ...]     only the tests with such a text in their name

Every test in `newton.tests.steel` that does not need CUDA is started. One is set aside as soon as
it reaches past the public interface, by asking the solver for a private member or by loading a
kernel of one of Newton's solvers. So is one that passes without making a solver. Each of the others
must pass, unless `docs/reference/newton-tests.md` lists it, and then it must fail.
"""

import os

os.environ["CUDA_VISIBLE_DEVICES"] = ""  # Newton's tests choose their devices as they are imported

import importlib
import pkgutil
import re
import sys
import unittest
import warnings
from collections import Counter
from collections.abc import Iterator
from enum import Enum
from pathlib import Path
from typing import Any

import newton.solvers
import newton.tests.steel
import warp as wp

import steelviz_solver

DIFFERENCES = Path(__file__).parents[1] / "docs" / "reference" / "newton-tests.md"
SOLVER_KERNELS = re.compile(r"newton\._src\.solvers\.(?!coupled)\w+\.")


class Outcome(Enum):
    PASSED = "passed"
    FAILED = "differ"
    PRIVATE = "reach past the public interface"
    NO_SOLVER = "make no solver"
    SKIPPED = "need CUDA or another package"


class PrivateUseError(Exception):
    """A test has reached past the public interface."""


class Counted(newton.solvers.SolverBase):
    """Counts solvers from below, so that tests see our own constructor and its signature."""

    made = 0

    def __init__(self, model: newton.Model) -> None:
        Counted.made += 1
        super().__init__(model)


class SolverSteel(steelviz_solver.SolverSteel, Counted):
    """Our solver, which stops a test at a private member."""

    def __getattr__(self, name: str) -> Any:
        caller = sys._getframe(1).f_globals["__name__"]
        if re.match("_[^_]", name) and caller.startswith("newton.tests."):
            raise PrivateUseError(name)
        return super().__getattr__(name)

    @property
    def _rigid_body_angular_damping(self) -> wp.array:
        """Many tests of physics touch no private member but this, to turn the damping off."""
        own = getattr(getattr(self.model, "steel", None), "rigid_body_angular_damping", None)
        return self._default_attributes["rigid_body_angular_damping"] if own is None else own


def refuse_kernels_of_newtons_solvers() -> None:
    load = wp.Module.load

    def load_unless_private(module: wp.Module, *arguments: Any, **keywords: Any) -> Any:
        if not module.execs and any(
            SOLVER_KERNELS.match(kernel.func.__module__) for kernel in module.kernels.values()
        ):
            raise PrivateUseError(module.name)
        return load(module, *arguments, **keywords)

    wp.Module.load = load_unless_private


def cases_of(suite: unittest.TestSuite) -> Iterator[unittest.TestCase]:
    for item in suite:
        yield from cases_of(item) if isinstance(item, unittest.TestSuite) else [item]


def find_tests() -> Iterator[tuple[str, unittest.TestCase]]:
    """Yield each test with the names of its module and its method."""
    for found in pkgutil.iter_modules(newton.tests.steel.__path__):
        if found.name.startswith("test_"):
            module = importlib.import_module(f"newton.tests.steel.{found.name}")
            for case in cases_of(unittest.defaultTestLoader.loadTestsFromModule(module)):
                yield f"{found.name}.{case.id().rpartition('.')[2]}", case


def run(case: unittest.TestCase) -> tuple[Outcome, list[str]]:
    """Return a test's outcome, with the tracebacks of its failures."""
    result, made = unittest.TestResult(), Counted.made
    with warnings.catch_warnings(record=True):
        unittest.TestSuite([case]).run(result)
    errors = [text for _, text in result.errors + result.failures]
    if failures := [text for text in errors if PrivateUseError.__name__ not in text]:
        return Outcome.FAILED, failures
    if errors:
        return Outcome.PRIVATE, []
    if result.skipped:
        return Outcome.SKIPPED, []
    return (Outcome.PASSED if Counted.made > made else Outcome.NO_SOLVER), []


def listed_tests() -> set[str]:
    """Return the tests in the first column of the manual's tables, if the second gives a reason."""
    rows = re.findall(r"^\|(.*?)\| *\S.*\|$", DIFFERENCES.read_text(encoding="utf-8"), re.MULTILINE)
    return set(re.findall(r"`(test_\w+\.test_\w+)`", " ".join(rows)))


def main(texts: list[str]) -> int:
    def is_chosen(name: str) -> bool:
        return not texts or any(text in name for text in texts)

    wp.config.log_level = wp.LOG_WARNING
    newton.solvers.SolverSteel = SolverSteel
    refuse_kernels_of_newtons_solvers()
    listed, failed = set(filter(is_chosen, listed_tests())), set()
    counts: Counter[Outcome] = Counter()
    for name, case in find_tests():
        if is_chosen(name):
            outcome, failures = run(case)
            counts[outcome] += 1
            if failures:
                failed.add(name)
            if failures and name not in listed:
                print(f"FAILED, and not listed in {DIFFERENCES.name}: {name}", *failures, sep="\n")
    for name in sorted(listed - failed):
        print(f"Listed in {DIFFERENCES.name}, but did not fail: {name}")
    print(", ".join(f"{counts[outcome]} {outcome.value}" for outcome in Outcome))
    return int(failed != listed or not counts[Outcome.PASSED] + counts[Outcome.FAILED])


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
