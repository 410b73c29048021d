"""Random moves raise no exception in any thread. For a longer hunt:

STEELVIZ_MONKEY_SEEDS="3 4 5" STEELVIZ_MONKEY_MOVES=2000 scripts/test -k monkey
"""

import logging
import os

import pytest

from steelviz.protocol.sources import Request
from ui.monkey import Monkey
from workbench.arm_files import write_arm

SEEDS = [int(seed) for seed in os.environ.get("STEELVIZ_MONKEY_SEEDS", "0 1").split()]
MOVES = int(os.environ.get("STEELVIZ_MONKEY_MOVES", "100"))


# pytest-qt catches what the window's thread raises, and the worker and its jobs log theirs.
@pytest.mark.filterwarnings("error::pytest.PytestUnhandledThreadExceptionWarning")
@pytest.mark.filterwarnings("error::pytest.PytestUnraisableExceptionWarning")
@pytest.mark.parametrize("seed", SEEDS)
def test_a_monkey_breaks_nothing(returning_user, seed, tmp_path, caplog):
    user = returning_user()
    (tmp_path / "cut.json").write_text('{"variants": [')
    sources = ("falling", str(write_arm(tmp_path)), "kinematic-bodies", "spoilt", "cramped")
    user.bench.open(Request(sources[seed % len(sources)], device="cpu"))
    user.settle()
    monkey = Monkey(user, seed, tmp_path)
    try:
        monkey.play(MOVES)
        user.settle()
    finally:
        print(*monkey.moves, sep="\n")
    assert not [record for record in caplog.records if record.levelno >= logging.ERROR]
    assert user.window.isVisible()
    assert user.bench.variant
