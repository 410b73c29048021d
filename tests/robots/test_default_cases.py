"""Models after public bug reports, each of which must meet its analytic answer with no flags."""

import json

import numpy as np
import pytest

from robot_files import opened, place


def test_every_case_ends_where_mechanics_says(shared):
    folder, misses = shared / "cases" / "defaults", {}
    for case in json.loads((folder / "expected.json").read_text()):
        run = opened(folder / case["file"], case["seconds"], **case.get("settings", {}))
        offset = place(run, case["body"]) - np.array(case["position"], dtype=float)
        if not (distance := np.sqrt(np.nansum(offset**2))) < case["tolerance"]:
            misses[case["file"]] = distance
        if "total_mass" in case:
            assert run.frame().mass.sum() == pytest.approx(case["total_mass"], rel=1e-6)
    assert misses == {}
