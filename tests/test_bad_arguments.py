"""Bad input to the documented Python API raises `InputError`, and nothing else."""

import io
import math
from functools import partial

import pytest

from steelviz.analysis.breakpoints import Watch, parse_breakpoint
from steelviz.analysis.findings import check_run
from steelviz.analysis.parting import first_parting
from steelviz.analysis.repair import repair_overflow
from steelviz.analysis.snippet import as_python
from steelviz.analysis.sweep import sweep
from steelviz.analysis.tables import write_metrics_csv
from steelviz.formats.presets import Presets
from steelviz.formats.replay import write_replay
from steelviz.formats.saved import load_run, save_run
from steelviz.render.still import render_png
from steelviz.sim.errors import InputError
from steelviz.sim.profile import profile
from steelviz.sources.opening import open_source
from steelviz.sources.sandbox import Sandbox

BAD = (
    None,
    "nonsense",
    "",
    -1,
    0,
    1.5,
    math.nan,
    math.inf,
    [],
    ["x"],
    [-1],
    {"x": 1},
    {1: 2},
    b"x",
)


def calls(run, folder):
    """Each function, with sound arguments."""
    sandbox, frames, presets = Sandbox(run.fork()), [run.frame()], Presets(folder / "presets.json")
    body = run.geometry.bodies.label[0]
    return [
        (open_source, {"source": "hello-steel", "variants": [0], "settings": {"iterations": 4}}),
        (partial(open_source, "hello-steel", [0]), {"device": "cpu", "engine": "steelviz"}),
        (run.advance, {"steps": 1, "until": None}),
        (run.set, {"name": "iterations", "value": 4}),
        (run.update, {"changes": {}}),
        (run.value, {"name": "dt"}),
        (run.seek, {"step": 1}),
        (run.switch, {"branch": 0}),
        (run.explain, {"index": 0}),
        (run.row_series, {"key": 0, "start": 0, "stop": 1}),
        (run.replay, {"start": 0, "stop": 1}),
        (run.fork, {"step": 1, "settings": {}, "engine": "steelviz"}),
        (run.pull, {"body": 0, "local_point": (0, 0, 0), "target": (0, 0, 1)}),
        (sandbox.add, {"kind": "box", "position": (5, 0, 1), "size": 0.2}),
        (sandbox.move, {"label": body, "pose": (0, 0, 1, 0, 0, 0, 1)}),
        (sandbox.randomize, {"name": f"body:{body}:mass", "low": 1, "high": 2, "seed": 0}),
        (sandbox.delete, {"label": body}),
        (sandbox.copy, {"worlds": 1}),
        (profile, {"run": run, "steps": 1}),
        (partial(check_run, fixes=False), {"run": run, "steps": 1, "progress": None}),
        (parse_breakpoint, {"text": "overflow", "run": run}),
        (Watch, {"breakpoints": []}),
        (sweep, {"run": run, "vary": {"iterations": [2]}, "seconds": 0.04, "error": "drift"}),
        (first_parting, {"parent": run, "fork": sandbox.run, "start": 0, "stop": 1}),
        (repair_overflow, {"run": run, "step": 0}),
        (as_python, {"run": run}),
        (presets.save, {"name": "mine", "settings": {}}),
        (save_run, {"path": folder / "a.steelviz", "run": run}),
        (load_run, {"path": folder / "a.steelviz", "device": "cpu"}),
        (write_replay, {"path": folder / "a.json", "frames": frames, "scene": run.scene}),
        (write_metrics_csv, {"stream": io.StringIO(), "frames": frames, "steps": None}),
        (partial(render_png, height=0), {"frames": frames, "path": folder / "a.png", "width": 8}),
    ]


def test_no_argument_raises_anything_else(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    [run] = open_source("hello-steel", [0])
    run.advance(2)
    escaped = []
    for function, sound in calls(run, tmp_path):
        for name in sound:
            for value in BAD:
                if (name, value) == ("seconds", None):  # sound, and long
                    continue
                try:
                    function(**sound | {name: value})
                except InputError:
                    pass
                except Exception as error:
                    escaped.append(f"{function}: {name}={value!r}: {error!r}")
    assert not escaped, "\n".join(escaped)


def test_a_source_takes_paths_values_and_a_scripts_arguments(tmp_path):
    assert open_source("hello-steel", [0], {"iterations": 4})[0].settings["iterations"] == 4
    (script := tmp_path / "steps.py").write_text(
        "import sys, newton\n"
        "builder = newton.ModelBuilder()\n"
        "builder.add_shape_sphere(builder.add_body())\n"
        "model = builder.finalize()\n"
        "solver, state = newton.solvers.SolverSteel(model), model.state()\n"
        "for _ in range(int(sys.argv[1])):\n"
        "    solver.step(state, state, model.control(), None, 0.01)\n"
    )
    assert open_source(script, arguments=["3"], engine="steelviz")[0].step_count == 3
    with pytest.raises(InputError, match="no arguments"):
        open_source("hello-steel", arguments=["3"])
