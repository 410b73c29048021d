"""Models after real files: what each says is carried over or, where its entry allows, reported."""

import json

import numpy as np
import pytest

from robot_files import opened, place


def lands(run, body, answer):
    offset = place(run, body) - np.array(answer["position"], dtype=float)
    return np.sqrt(np.nansum(offset**2)) < answer["tolerance"]


def is_reported(run, words):
    notes = run.scene.robot.report(run.settings)
    lines = [" ".join([note.text, *note.names]).lower() for note in notes]
    return any(all(word.lower() in line for word in words) for line in lines)


def holds(folder, case):
    run = opened(folder / case["file"], case["seconds"], **case.get("settings", {}))
    if "total_mass" in case and run.frame().mass.sum() != pytest.approx(case["total_mass"]):
        return False
    if "position" in case and not lands(run, case["body"], case):
        return False
    if "names" not in case or is_reported(run, case["names"]):
        return True
    instead = case.get("or_carried_over", {})
    if "total_mass" in instead:
        return run.frame().mass.sum() == pytest.approx(instead["total_mass"])
    return "position" in instead and lands(run, instead.get("body", case["body"]), instead)


@pytest.mark.parametrize("suffix", [".urdf", ".usda", ".xml"])
def test_every_case_holds(shared, suffix):
    folder = shared / "cases" / "import"
    cases = json.loads((folder / "expected.json").read_text())
    cases = [case for case in cases if case["file"].endswith(suffix)]
    assert cases and [case["file"] for case in cases if not holds(folder, case)] == []
