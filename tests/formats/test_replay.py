import base64
import json
import math
from pathlib import Path

import newton
import numpy as np
import pytest

from steelviz.formats.replay import FORMAT_VERSION, write_replay
from steelviz.sim.errors import InputError
from steelviz.sim.run import Run
from steelviz_scenes import SCENES, Metric
from toys import euler_drop, falling, toy

SAMPLE = Path(__file__).parent / "samples" / f"replay-{FORMAT_VERSION}.json"


def recorded(path, scene, steps=16, variant=0):
    run = Run(scene, variant)
    run.advance(steps)
    write_replay(path, [run.frame()], scene)
    return json.loads(path.read_text())


def poses_of(variant):
    numbers = np.frombuffer(base64.b64decode(variant["poses"]), dtype="<f4")
    return numbers.reshape(variant["frames"], variant["bodies"], 7)


def layout(value):
    """The keys and the types of a document, without its values."""
    if isinstance(value, dict):
        return {key: layout(item) for key, item in value.items()}
    return [layout(value[0])] if isinstance(value, list) else type(value)


def test_a_replay_holds_the_fall_frame_by_frame(tmp_path):
    [variant] = recorded(tmp_path / "fall.json", toy(falling))["variants"]
    heights = [1.0 - euler_drop(steps, 1 / 240) for steps in (0, 8, 16)]
    assert poses_of(variant)[:, 0, 2] == pytest.approx(heights, abs=1e-6)
    assert [sample["z"] for sample in variant["metric"]] == pytest.approx(heights, abs=1e-5)
    assert variant["shapes"] == [{"b": 0, "t": 7, "s": [0.05] * 3, "x": [0] * 6 + [1]}]


def test_this_version_is_laid_out_as_its_sample(tmp_path):
    document = recorded(tmp_path / "new.json", SCENES["adhesion"])
    assert layout(document) == layout(json.loads(SAMPLE.read_text()))
    assert document["format_version"] == FORMAT_VERSION


def test_a_replay_has_all_keys_of_a_published_one_and_the_same_start(tmp_path, shared):
    published = json.loads((shared / "replays" / "loop-closure.json").read_text())
    ours = recorded(tmp_path / "ours.json", SCENES["loop-closure"])
    assert ours.keys() >= published.keys()
    mine, theirs = ours["variants"][0], published["variants"][0]
    assert mine.keys() == theirs.keys() | {"scene", "particles", "steelviz"}
    assert mine["metric"][0].keys() == theirs["metric"][0].keys()
    assert poses_of(mine)[:2] == pytest.approx(poses_of(theirs)[:2], abs=1e-4)


def test_a_heightfield_is_written_as_a_mesh_and_a_nan_as_null(tmp_path):
    def build(values):
        builder = falling(values)
        terrain = newton.Heightfield(np.eye(2), 2, 2)
        builder.add_shape_heightfield(
            heightfield=terrain, cfg=builder.ShapeConfig(has_shape_collision=False)
        )
        return builder

    scene = toy(build, metrics=[Metric("nothing", "", lambda _: math.nan)])
    [variant] = recorded(tmp_path / "out.json", scene, steps=0)["variants"]
    terrain = variant["shapes"][1]
    assert terrain["t"] == newton.GeoType.MESH
    assert max(terrain["i"]) == len(terrain["v"]) // 3 - 1
    assert variant["metric"] == [{"nothing": None}]


def test_a_full_disk_leaves_the_old_file_and_no_litter(tmp_path, monkeypatch):
    def fill_the_disk(path, content):
        path.write_text("half")
        raise OSError(28, "No space left on device")

    path = tmp_path / "kept.json"
    path.write_text("old")
    monkeypatch.setattr(Path, "write_bytes", fill_the_disk)
    with pytest.raises(InputError, match=r"kept\.json.*No space left"):
        recorded(path, toy(falling))
    assert path.read_text() == "old"
    assert list(tmp_path.iterdir()) == [path]
