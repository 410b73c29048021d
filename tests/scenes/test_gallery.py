"""What holds for every scene, and how scenes are found."""

import importlib
import re
import subprocess
import sys
from itertools import groupby
from pathlib import Path

import numpy as np
import pytest

from steelviz.sim.run import Run
from steelviz.sim.settings.options import options_of
from steelviz_scenes import SCENES, gallery, groups
from steelviz_scenes.scan import find_scenes

FIRST = ["loop-closure", "kinematic-bodies", "adhesion", "center-of-mass", "reduced-coordinates"]
NEWTONS_NAMES = {"notify_model_changed", "steel:adhesion", "body_parent_f"}
VARIANTS = [(scene.id, i) for scene in SCENES.values() for i in range(len(scene.variants))]

each_scene = pytest.mark.parametrize("scene", SCENES.values(), ids=SCENES)


def quoted(texts):
    return set(re.findall(r"`([^`]+)`", " ".join(texts)))


def test_groups_come_in_teaching_order_and_the_first_scenes_lead():
    listed = [group for group, _ in groupby(scene.group for scene in SCENES.values())]
    assert listed[: len(groups.ORDER)] == list(groups.ORDER)
    assert len(listed) == len(set(listed))
    assert list(SCENES)[:5] == FIRST


def test_every_card_has_a_scene(shared):
    cards = {card.stem for card in (shared / "scene-cards").glob("*.md")} - {"README"}
    assert cards and cards <= set(SCENES)


def test_each_file_is_one_scene_with_its_name():
    files = Path(gallery.__file__).parent.glob("[!_]*.py")
    assert {file.stem.replace("_", "-") for file in files} == set(SCENES)


def test_importing_the_gallery_does_not_start_warp():
    """It would print its banner into every command's output. Poses belong in `build`."""
    command = [sys.executable, "-c", "import steelviz_scenes"]
    assert subprocess.check_output(command, stderr=subprocess.STDOUT) == b""


@each_scene
def test_the_lesson_is_whole_and_its_names_exist(scene):
    assert scene.title and scene.summary and scene.look_at and scene.try_this
    metrics = {m.name for variant in scene.variants for m in variant.metrics or scene.metrics}
    known = {*options_of(scene), *metrics, *NEWTONS_NAMES}
    assert quoted([scene.summary, *scene.look_at, *scene.try_this]) <= known


@each_scene
def test_the_lesson_has_a_use_for_every_control(scene):
    assert {control.name for control in scene.controls} <= quoted(scene.try_this)
    for control in scene.controls:
        assert control.help and control.check(control.default) == control.default


@each_scene
def test_variants_and_metrics_can_be_told_apart(scene):
    assert len({variant.label for variant in scene.variants}) == len(scene.variants)
    for metrics in (variant.metrics or scene.metrics for variant in scene.variants):
        assert len({metric.name for metric in metrics}) == len(metrics) > 0
        assert all(metric.unit for metric in metrics)


@pytest.mark.parametrize(("scene_id", "variant"), VARIANTS)
def test_every_variant_plays_to_its_end_with_named_parts(play, scene_id, variant):
    played = play(scene_id, variant)
    assert all(np.isfinite(values).all() for values in played.samples.metrics.values())
    geometry = played.frame.geometry
    for label in (*geometry.bodies.label, *geometry.joints.label):
        assert not re.fullmatch(r"(body|joint)_\d+|.*#\d+", label)
    assert played.frame.overflow == (scene_id == "row-capacity" and variant > 0)


@pytest.fixture
def drop_in(tmp_path, monkeypatch):
    """Writes a file where the gallery's scan looks, and scans again."""
    monkeypatch.setattr(gallery, "__path__", [*gallery.__path__, str(tmp_path)])

    def scan_with(text):
        (tmp_path / "my_slope.py").write_text(text, encoding="utf-8")
        importlib.invalidate_caches()
        return find_scenes(gallery)

    yield scan_with
    sys.modules.pop(f"{gallery.__name__}.my_slope", None)


def manual():
    return (Path(__file__).parents[2] / "docs/reference/scenes.md").read_text(encoding="utf-8")


def manuals_example():
    return re.search(r"```python\n(.*?)```", manual(), re.DOTALL)[1]


def test_the_manuals_example_is_found_when_dropped_in_and_obeys_coulomb(drop_in):
    scenes = drop_in(manuals_example())
    assert list(scenes) == [*SCENES, "my-slope"]
    for variant, mu in enumerate((0.2, 0.5)):
        run = Run(scenes["my-slope"], variant)
        run.advance(120)
        acceleration = 9.81 * max(np.sin(np.radians(20)) - mu * np.cos(np.radians(20)), 0.0)
        assert run.extremes()["speed"].last == pytest.approx(0.5 * acceleration, abs=1e-3)


@pytest.mark.parametrize("spoiled", ["SCENE = ", 'id="my-slope'])
def test_a_file_without_its_scene_is_named(drop_in, spoiled):
    text = manuals_example().replace(spoiled, spoiled.lower().replace("my", "other"))
    with pytest.raises(ValueError, match=r"my_slope\.py must define SCENE = Scene\(id='my-slope'"):
        drop_in(text)
