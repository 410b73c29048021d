"""A training script that resets a world which went to NaN."""

import io
import json

from steelviz.cli.main import execute


def test_a_check_names_the_lost_world_and_the_script_runs_to_its_end(shared, capfd):
    out, script = io.StringIO(), shared / "cases" / "scripts" / "ants.py"
    assert execute(["check", str(script), "--json", "--no-fixes", "--", "--nan"], out) == 1
    [lost] = (each for each in json.loads(out.getvalue())["findings"] if each["code"] == "blow-up")
    assert (lost["world"], lost["other_worlds"], lost["step"]) == (23, 0, 36)
    assert "action 29" in "".join(capfd.readouterr())
