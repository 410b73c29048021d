import json
import math
from pathlib import Path

import newton
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from replay_files import BOX, TRIANGLE, gliding, odd_ones, packed, replay, written
from steelviz.formats.replay import FORMAT_VERSION, read_replay, write_replay
from steelviz.formats.replay.ghost import with_ghosts
from steelviz.render.worlds import spaced
from steelviz.sim.data import limits
from steelviz.sim.errors import InputError
from steelviz.sim.run import Run
from steelviz.sources.opening import open_source
from steelviz.sources.replays import lay_over, with_tiles
from steelviz_scenes import Metric
from toys import euler_drop, falling, toy

SAMPLES = Path(__file__).parent / "samples"


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("replays") / "a replay.json"


def refusal(path, content):
    path.write_bytes(content if isinstance(content, bytes) else json.dumps(content).encode())
    with pytest.raises(InputError) as refused:
        read_replay(path)
    message = str(refused.value)
    assert path.name in message and "\n" not in message
    return message


def exported(path, runs, **arguments):
    write_replay(path, [run.frame() for run in runs], runs[0].scene, **arguments)
    return open_source(str(path))


def test_export_and_import_give_the_same_poses_metrics_and_shapes(path):
    def build(values):
        builder = falling(values)
        look = builder.ShapeConfig(has_shape_collision=False, density=0.0)
        mesh = newton.Mesh.create_box(0.1, 0.2, 0.3)
        for _ in range(2):
            builder.add_shape_mesh(0, mesh=mesh, scale=(1.0, 2.0, 0.5), cfg=look)
        return builder

    tiny = Metric("tiny <µ>", "µm", lambda view: 1e-9 * view.position("cube")[2])
    run = Run(toy(build, metrics=[tiny, Metric("never", "", lambda _: math.nan)]))
    run.advance(40)
    [back] = exported(path, [run])
    back.advance(99)
    ours, theirs = run.frame(), back.frame()

    assert (theirs.label, theirs.step, theirs.time) == ("only", 5, pytest.approx(ours.time))
    np.testing.assert_array_equal(theirs.samples.poses, ours.samples.poses)
    np.testing.assert_equal(dict(theirs.samples.metrics), dict(ours.samples.metrics))
    assert theirs.samples.units == ours.samples.units
    assert theirs.geometry.bodies.label == ("cube",)
    mine, its = ours.geometry.shapes, theirs.geometry.shapes
    for name in ("kind", "body", "pose", "scale", "mesh"):
        assert getattr(its, name) == pytest.approx(getattr(mine, name), abs=1e-6)
    assert its.color == pytest.approx(mine.color, abs=5e-4)
    assert its.meshes[0].vertices == pytest.approx(mine.meshes[0].vertices, abs=1e-6)
    np.testing.assert_array_equal(its.meshes[0].triangles, mine.meshes[0].triangles)


def test_a_range_of_steps_keeps_its_times(path):
    run = Run(toy(falling))
    run.advance(48)
    [part] = exported(path, [run], steps=range(16, 35))
    samples = part.frame().samples
    assert samples.time == pytest.approx([16 / 240, 24 / 240, 32 / 240])
    heights = [1.0 - euler_drop(steps, 1 / 240) for steps in (16, 24, 32)]
    assert samples.poses[:, 0, 2] == pytest.approx(heights, abs=1e-6)
    for steps, cause in ((range(48, 60), "no step 48"), (range(1, 3), "no frame falls")):
        with pytest.raises(InputError, match=cause):
            exported(path, [run], steps=steps)


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_a_sample_of_each_version_opens_whole(version):
    sample = SAMPLES / f"replay-{version}.json"
    stated = json.loads(sample.read_text())["variants"]
    for recording, variant in zip(read_replay(sample), stated, strict=True):
        assert packed(recording.poses) == variant["poses"]
        assert recording.shapes.kind.tolist() == [shape["t"] for shape in variant["shapes"]]
        for name, series in recording.metrics.items():
            assert series.tolist() == [frame[name] for frame in variant["metric"]]


@pytest.mark.parametrize("name", ["loop-closure", "center-of-mass"])
def test_a_published_replay_is_written_again_as_it_was(shared, path, name):
    published = shared / "replays" / f"{name}.json"
    exported(path, open_source(str(published)))
    pairs = (json.loads(file.read_text())["variants"] for file in (path, published))
    for ours, theirs in zip(*pairs, strict=True):
        assert {key: ours[key] for key in theirs} == theirs


def test_all_that_the_recorder_can_write_is_read_and_written_again(path):
    runs = open_source(written(path, *odd_ones()))
    cloth, lost, _, gaps, empty, bare = runs
    cloth.advance(2)
    assert cloth.frame().poses[1:, :3] == pytest.approx(np.float32([[x, 0, 0.8] for x in range(3)]))
    assert cloth.frame().samples.awake[:, 0].tolist() == [True, False, False]
    assert "'body_0' is not finite in frame 1" in lost.notes[0] and lost.overflow
    expected = {"x": [1, np.nan, np.nan], "=1+1": [np.nan, 2.5, np.nan]}
    np.testing.assert_equal(dict(gaps.frame().samples.metrics), expected)
    assert gaps.seconds == pytest.approx(2 / 7.5)
    assert empty.notes == ("'empty' has no frames",) and bare.frame().poses.shape == (0, 7)

    tiles, [ghost] = with_tiles(runs)
    assert [run.label for run in tiles] == ["<b>cloth</b>", "=lost", "gaps", "empty", "bare"]
    assert (ghost.replay_steps.recording.label, ghost.over) == ("ghost", 0)
    assert len(ghost.replay_steps.geometry.shapes.meshes) == 1

    exported(path, runs)
    for ours, theirs in zip(json.loads(path.read_text())["variants"], odd_ones(), strict=True):
        kept = theirs.keys() - {"metric"}
        assert {key: ours[key] for key in kept} == {key: theirs[key] for key in kept}


def test_a_ghost_moves_between_its_frames_and_rests_at_its_ends(path):
    half = math.sqrt(0.5)
    turning = packed([[0, 0, 0, 0, 0, 0, 1], [1, 0, 0, 0, 0, -half, -half]])  # q and -q are one
    [ghost] = lay_over(written(path, gliding(frames=2, poses=turning)), ["any"])
    eighth = math.pi / 8
    assert ghost.replay_steps.at(0.05).poses[0] == pytest.approx(
        [0.5, 0, 0, 0, 0, math.sin(eighth), math.cos(eighth)], abs=1e-6
    )
    assert [ghost.replay_steps.at(time).poses[0, 0] for time in (-1.0, 9.0)] == [0.0, 1.0]


@pytest.mark.parametrize(
    ("labels", "places"),
    [(["b", "c", "a"], [2, 0]), (["x", "y"], [0, 1]), (["x", "y", "z"], [1, 1]), (["b"], [0])],
)
def test_ghosts_go_by_label_then_by_place_then_to_the_focus(path, labels, places):
    ghosts = lay_over(written(path, gliding("a"), gliding("b")), labels, focus=1)
    assert [ghost.over for ghost in ghosts] == places


def test_ghosts_are_exported_over_the_runs_that_they_lay_over(path):
    runs = open_source(written(path, gliding("a"), gliding("b")))
    frames = with_ghosts([run.frame() for run in runs], lay_over(path, ["x", "b", "y"]))
    write_replay(path, frames, runs[0].scene)
    tiles, [ghost] = with_tiles(open_source(str(path)))
    assert [run.label for run in tiles] == ["a", "b"] and ghost.over == 1


def test_copies_of_a_scene_are_still_drawn_apart_after_an_export(path):
    one_place = packed([[0, 0, 0.1, 0, 0, 0, 1]] * 2)
    twins = gliding(frames=1, bodies=2, poses=one_place, shapes=[BOX, BOX | {"b": 1}])
    [run] = exported(path, open_source(written(path, twins | {"steelviz": {"copies": 2}})))
    first, second = spaced(run.frame()).poses[:, :3]
    assert np.linalg.norm(second - first) > 0.2  # a box's width


def test_what_needs_a_model_is_refused(path):
    [run] = open_source(written(path))
    for act in (run.fork, run.probe, lambda: run.set("iterations", 2), lambda: run.explain(0)):
        with pytest.raises(InputError, match="is a replay"):
            act()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be", "utf-32"])
def test_a_file_as_people_save_it_reads_like_a_clean_one(tmp_path, encoding):
    text = json.dumps(replay(gliding("Größe 力")), indent=2, ensure_ascii=False)
    (path := tmp_path / "mein Läufer.JSON").write_text(text, encoding, newline="\r\n")
    [run] = open_source(str(path))
    assert run.label == "Größe 力" and run.frame().samples.metrics["x"][-1] == 1.0


def test_a_whole_number_may_have_a_point(path):
    path.write_text(json.dumps(json.loads(json.dumps(replay(*odd_ones())), parse_int=float)))
    assert read_replay(path)[2].shapes.meshes[0].triangles.tolist() == [[0, 1, 2]]


def with_shape(**keys):
    return replay(gliding(shapes=[BOX, TRIANGLE | keys]))


def nested(levels):
    return json.loads("[" * levels + "]" * levels)


BAD = {
    "it is empty": b"",
    "broken JSON": json.dumps(replay()).encode()[:-40],
    "codec can't decode": b"\x89PNG\r\n\x1a\n",
    "nested too deeply": b"[" * 100_000,
    "nested past the limit": replay(script=nested(limits.NESTING)),
    "not a replay: it holds a list": [1],
    "not a replay: variants is missing": {"name": "package"},
    "did you mean 'variants'": {"varaints": []},
    "no variants": replay(variants=[]),
    "no frames": replay(gliding(frames=0)),
    "format_version is 99": replay(format_version=99),
    "format_version must be a whole number": replay(format_version="1"),
    "variants[0] must be an object": replay(7),
    "variants[0].label must be text": replay(gliding(label=3)),
    "variants[0].fps must be from": replay(gliding(fps=0)),
    "variants[0].bodies must be a whole number, not true": replay(gliding(bodies=True)),
    "holds 308 bytes, and 11 frames of 2 bodies need 616": replay(gliding(bodies=2)),
    "poses is not base64": replay(gliding(frames=3, poses="?" * 112)),
    "metric has 1 entries, and 11 frames": replay(gliding(metric=[{}])),
    'metric[0].x must be a number, not "1,5"': replay(gliding(frames=1, metric=[{"x": "1,5"}])),
    "too large a number": replay(gliding(frames=1, metric=[{"x": 10**400}])),
    "each of 1 bodies in frame 1": replay(gliding(frames=2, awake=[[1], [1, 1]])),
    "shapes[1].b must be from -1 to 0, not 1": with_shape(b=1),
    "shapes[1].t must be from 1 to 11": with_shape(t=40),
    "shapes[1].i must hold indices below 3, not 3": with_shape(i=[0, 1, 3]),
    "shapes[1].i must hold whole numbers": with_shape(i=[0, 1, 1.5]),
    "shapes[1].v is missing": with_shape(v=None),
    "shapes[1].s must hold finite numbers, not NaN": with_shape(s=[1, 1, math.nan]),
    "shapes[1].x must hold its numbers in sets of 7": with_shape(x=[0, 0, 0]),
    "11 frames of 2 particles": replay(gliding(particles={"count": 2, "frames": ""})),
    "a different text for each body": replay(gliding(steelviz={"body_labels": [1]})),
    "copies is 2, and they cannot": replay(gliding(steelviz={"copies": 2})),
    "frames must be from 0 to 10,000,000": replay(gliding() | {"frames": 10**12}),
    "bodies and particles are past": replay(*[gliding(bodies=limits.BODIES)] * 2),
    "variants are past": replay(*[gliding(frames=1)] * (limits.REPLAY_VARIANTS + 1)),
    "metrics are past": replay(gliding(metric=[dict.fromkeys(map(str, range(1001)))])),
    "values of metrics are past": replay(
        gliding(metric=[dict.fromkeys(map(str, range(1000)))]) | {"frames": 10**7}
    ),
}


@pytest.mark.parametrize("cause", BAD)
def test_a_bad_file_gets_one_line_with_its_cause(path, cause):
    assert cause in refusal(path, BAD[cause])


@given(st.data())
def test_a_file_that_is_cut_anywhere_is_refused(path, data):
    whole = json.dumps(replay(*odd_ones())).encode()
    refusal(path, whole[: data.draw(st.integers(0, len(whole) - 1))])


def places_in(value):
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(min(len(value), 6)):
            yield value, key
            yield from places_in(value[key])


JUNK = st.recursive(
    st.none() | st.booleans() | st.integers(-2, 12) | st.integers() | st.floats() | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=2),
    max_leaves=4,
)


@settings(max_examples=200)
@given(st.randoms(use_true_random=True), JUNK)
def test_any_value_in_any_place_is_refused_or_can_be_played_and_exported(path, random, junk):
    ours = {"start": 2.0, "body_labels": ["a"], "units": {"x": "m"}, "colors": [0.5] * 6}
    document = replay(*odd_ones()[:4], gliding(frames=2, steelviz=ours), format_version=2)
    holder, key = random.choice(list(places_in(document := json.loads(json.dumps(document)))))
    holder[key] = junk
    path.write_text(json.dumps(document))
    try:
        runs = open_source(str(path))
    except InputError as error:
        assert path.name in str(error) and "\n" not in str(error)
        return
    for run, back in zip(runs, exported(path, runs), strict=True):
        run.advance(99)
        np.testing.assert_array_equal(back.frame().samples.poses, run.frame().samples.poses)
