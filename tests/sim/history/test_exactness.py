"""Whatever was done to a run, its past comes back bit for bit, and so does a fork's future."""

import random

import pytest

from playground import (
    PLAYGROUND,
    assert_same_bits,
    assert_same_frame,
    assert_same_state,
    meddle,
    play,
)
from steelviz.sim.engines.registry import ENGINES
from steelviz.sim.history import budget
from steelviz.sim.run import Run


@pytest.fixture(autouse=True)
def short_blocks(monkeypatch):
    monkeypatch.setattr(budget, "BLOCK_STEPS", 7)


SEEDS = [("steelviz", seed) for seed in range(4)] + [
    (engine, seed) for engine in ("newton", "mujoco") for seed in range(2)
]


@pytest.mark.parametrize(("engine", "seed"), SEEDS)
def test_the_past_comes_back_on_every_branch(engine, seed):
    dice = random.Random(seed)
    run = Run(PLAYGROUND, engine=engine)
    seen = {0: play(run, dice, 40)}
    for start in (dice.randrange(1, 40), 0):
        before = seen[run.timeline.branch]
        run.seek(start) if start else run.reset()
        frames = play(run, dice, 20)
        seen[run.timeline.branch] = {n: before[n] for n in before if n <= start} | frames

    assert len(seen) == len(run.timeline.branches) == 3
    for branch, frames in seen.items():
        run.switch(branch)
        assert run.step_count == max(frames)
        for step in dice.sample(list(frames), 8):
            run.seek(step)
            assert_same_frame(run.frame(), frames[step])


@pytest.mark.parametrize(("engine", "seed"), SEEDS)
def test_a_fork_with_no_changes_repeats_its_parent(engine, seed):
    dice = random.Random(100 + seed)
    run = Run(PLAYGROUND, engine=engine)
    meddle(run, dice)
    frames = play(run, dice, 40)
    for start in (0, dice.randrange(1, 30)):
        fork = run.fork(start)
        for step in range(start + 1, 41):
            fork.advance(trace=True)
            # Not the whole frame: a fork gets the user's changes only as its next step begins.
            assert_same_bits(fork.frame().report.rows, frames[step].report.rows)
    assert_same_frame(run.frame(), frames[40])


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("matching", ["disabled", "sticky"])
def test_looking_back_leaves_no_trace(engine, matching):
    settings = {"contact_matching": matching, "contact_warmstart": matching == "sticky"}
    settings = {} if engine == "mujoco" else settings
    curious, plain = (Run(PLAYGROUND, settings=settings, engine=engine) for _ in range(2))
    plain.advance(60)
    for _ in range(3):
        curious.advance(20)
        here = curious.step_count
        curious.seek(here - 13)
        curious.explain(0)
        curious.seek(here)
    assert len(curious.timeline.branches) == 1
    curious.advance()
    plain.advance()
    assert_same_state(curious.frame(), plain.frame())
