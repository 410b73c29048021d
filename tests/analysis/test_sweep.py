import math
from dataclasses import replace

import pytest

from steelviz.analysis.findings import Cancelled
from steelviz.analysis.sweep import Sweep, Trial, iterations_or_steps, parse_vary, sweep
from steelviz.analysis.trials import without_timing_noise
from steelviz.sim.errors import InputError
from steelviz.sim.run import Run
from steelviz_scenes import SCENES
from toys import euler_drop, falling, resting, toy

H = 1 / 240


def test_a_grid_is_tried_on_forks_and_the_run_stays():
    run = Run(toy(resting))
    run.advance(3)
    result = sweep(run, {"iterations": (0, 12), "dt": (H, H / 2)}, seconds=0.1)
    assert (run.step_count, run.timeline.last, run.settings["iterations"]) == (3, 3, 12)
    assert [trial.sweeps for trial in result.trials] == pytest.approx([0, 0, 2880, 5760])
    for trial, steps in zip(result.trials[:2], (24, 48), strict=True):  # unheld, the cube falls
        assert trial.error == pytest.approx(1e3 * euler_drop(steps - 1, 0.1 / steps), rel=1e-3)
        assert trial.warnings and trial.cost > 0.0
    assert result.cheapest_clean.settings == {"iterations": 12, "dt": H}


def test_the_four_bar_has_its_published_gaps():
    run = Run(SCENES["loop-closure"])
    [metric] = [name for name, unit in run.frame().samples.units.items() if unit == "mm"]
    result = sweep(run, {"enable_bilateral_preelimination": (False, True)}, error=metric)
    assert [trial.error for trial in result.trials] == pytest.approx([165.4, 1.896], rel=0.02)
    assert result.cheapest_clean is result.trials[1] and result.unit == "mm"


def test_a_refusal_and_a_blow_up_are_trials_too():
    def poison(stage):
        stage.write("body_f", (0, 0), math.nan if stage.dt > H else 0.0)

    run = Run(toy(falling, on_step=poison), engine="newton")
    result = sweep(
        run, {"friction_combine": ("max", "average"), "dt": (2 * H, H)}, error="residual"
    )
    _, refused, lost, sound = result.trials
    assert "averages" in refused.refused and not refused.clean
    assert lost.error == math.inf and not lost.clean
    assert result.front == (sound,) and result.cheapest_clean is sound


def test_progress_runs_on_and_can_cancel():
    told = []

    def progress(what, done, total):
        told.append((done, total, what))
        if "iterations=3" in what:
            raise Cancelled

    with pytest.raises(Cancelled):
        sweep(Run(toy(resting)), {"iterations": (2, 3, 4)}, progress=progress)
    assert told == sorted(told) and told[-1][:2] == (100, 300)


@pytest.mark.parametrize(
    ("text", "keywords", "cause"),
    [
        ("iterations", {}, "NAME=V1,V2"),
        ("iteration=2", {}, "did you mean 'iterations'"),
        ("iterations=2,,4", {}, "whole number"),
        ("body:cub:mass=1,2", {}, "did you mean 'cube'"),
        ("iterations=2", {"error": "residul"}, "did you mean 'residual'"),
        ("iterations=2", {"seconds": 0.0}, "less than a step"),
        ("iterations=" + ",".join(map(str, range(1001))), {}, "1 to 1000 trials"),
    ],
    ids=range(7),
)
def test_a_slip_is_named(text, keywords, cause):
    run = Run(toy(falling))
    with pytest.raises(InputError, match=cause):
        sweep(run, dict([parse_vary(run, text)]), **keywords)


def made_up(cost_of_a_step, error):
    """A grid in which a sweep costs 1, and a step so much more."""
    grid = iterations_or_steps(Run(toy(falling), settings={"iterations": 4, "dt": 1.0}))
    trials = [
        Trial({"iterations": n, "dt": h}, error(n, h), (cost_of_a_step + n) / h, 1 / h, n / h)
        for n in grid["iterations"]
        for h in grid["dt"]
    ]
    return Sweep(tuple(trials), "drift", "mm")


def test_the_answer_is_given_at_equal_cost():
    """With an error of h²/n, the edges meet at 4 times the cost, with 1/16 and 1/64."""
    equal_cost, equal_sweeps, _ = made_up(0.0, lambda n, h: h * h / n).verdict
    assert equal_cost.startswith("Smaller steps win")
    for sentence in (equal_cost, equal_sweeps):
        assert "0.0625 mm" in sentence and "0.0156 mm" in sentence


def test_iterations_win_where_a_step_is_dear():
    """16 iterations cost 112/100 of 4, which buys a step of 100/112 and so an error of 0.199."""
    verdict = made_up(96.0, lambda n, h: h * h / n).verdict[0]
    assert verdict.startswith("More iterations win") and "0.199 mm with smaller steps" in verdict
    assert "less than any smaller step that was tried" in verdict


def test_a_noisy_clock_does_not_make_more_work_the_cheapest():
    trials = made_up(96.0, lambda n, h: 1.0).trials
    noisy = [replace(trial, cost=1.0 / trial.sweeps) for trial in trials]
    result = Sweep(
        without_timing_noise([replace(noisy[0], warnings=("loop-open",)), *noisy[1:]]),
        "drift",
        "mm",
    )
    assert result.cheapest_clean.settings == {"iterations": 8, "dt": 1.0}
    assert result.verdict[0].startswith("Neither")
