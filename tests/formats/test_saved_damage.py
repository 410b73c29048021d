"""`.steelviz` files that lie. Each is refused in one line, or else does no harm."""

import struct
import tracemalloc
import zipfile
from functools import reduce
from operator import getitem

import newton
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from playground import PLAYGROUND, assert_same_frame
from steelviz.analysis.findings import check_run
from steelviz.formats.saved import load_run, save_run
from steelviz.formats.saved.parts import add_part, encode, open_parts
from steelviz.sim.data import limits
from steelviz.sim.engines.registry import ENGINES
from steelviz.sim.errors import InputError
from steelviz.sim.history import budget
from steelviz.sim.run import Run
from steelviz_scenes import new_builder
from toys import add_cube, at, toy

WILD = (2**31 - 1, -(2**31), 10**6, -2, 7)
JUNK = (None, "text", -1, 10**12, 1.5, float("nan"), [], {}, True)


def documents_of(run, path):
    save_run(path, run)
    with open_parts(path) as parts:
        return dict(parts)


def write(path, documents):
    with zipfile.ZipFile(path, "w") as archive:
        for name, document in documents.items():
            add_part(archive, name, encode(document))
    return path


def leaves(node, place=()):
    if not isinstance(node, dict | list) or not node:
        yield place, node
        return
    for key, child in node.items() if isinstance(node, dict) else enumerate(node[:3]):
        yield from leaves(child, (*place, key))


def changed(node, place, change):
    if not place:
        return change(node)
    twin = node.copy()
    twin[place[0]] = changed(node[place[0]], place[1:], change)
    return twin


def with_entry(index, value):
    def change(array):
        twin = array.copy()
        twin[index] = value
        return twin

    return change


def with_word(number, value):
    """In an array of records, the word may be of any field."""

    def change(array):
        twin = array.copy()
        words = twin.reshape(-1).view(np.uint8)[: twin.nbytes // 4 * 4].view(np.int32)
        words[number % len(words)] = value
        return twin

    return change


def is_refused(path):
    """Otherwise it has been sought, forked, played on and checked."""
    try:
        run = load_run(path)
    except InputError as error:
        assert str(path) in str(error) and "\n" not in str(error)
        return True
    for step in (1, 9, run.timeline.last):
        run.seek(step)
        assert run.frame().timeline.events is not None
    run.advance(2)
    run.fork(8).advance(3)
    check_run(run, run.step_count, fixes=False)
    return False


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("damage")


@pytest.fixture(scope="module")
def sound(folder):
    """For each engine, a run with contacts, a warm start, edits and resets."""
    documents = {}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(budget, "BLOCK_STEPS", 7)
        for engine in ENGINES:
            warm = "warmstart" if engine == "mujoco" else "contact_warmstart"
            run = Run(PLAYGROUND, engine=engine, settings={warm: True})
            run.advance(16)
            documents[engine] = documents_of(run, folder / "sound.steelviz")
    return documents


@pytest.mark.parametrize("engine", ENGINES)
@settings(max_examples=12)
@given(data=st.data())
def test_no_integer_in_a_file_can_crash_the_process(engine, sound, folder, data):
    places = [
        place
        for place, leaf in leaves(sound[engine])
        if isinstance(leaf, np.ndarray) and leaf.dtype.kind in "iuV" and leaf.nbytes >= 4
    ]
    place = data.draw(st.sampled_from(places))
    change = with_word(data.draw(st.integers(0, 500)), data.draw(st.sampled_from(WILD)))
    is_refused(write(folder / "wild.steelviz", changed(sound[engine], place, change)))


@given(data=st.data(), junk=st.sampled_from(JUNK))
def test_a_mistyped_value_is_refused_or_harmless(sound, folder, data, junk):
    place, _ = data.draw(st.sampled_from(list(leaves(sound["steelviz"]))))
    is_refused(write(folder / "junk.steelviz", changed(sound["steelviz"], place, lambda _: junk)))


@given(share=st.floats(0.0, 0.999))
def test_a_cut_file_is_refused(sound, folder, share):
    path = write(folder / "cut.steelviz", sound["steelviz"])
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(InputError, match=r"cut short|is empty"):
        load_run(path)


def edit(name, where, values):
    return lambda _: [["edit", name, np.array(where, np.int32), values]]


MODEL, STEPS = ("0/model", "arrays"), "0/steps/1"


@pytest.mark.parametrize(
    ("place", "change", "words"),
    [
        ((*MODEL, "joint_parent"), with_entry(0, 99), "joint_parent names what"),
        ((*MODEL, "joint_parent"), with_entry(0, 0), "its own ancestor"),
        ((*MODEL, "joint_dof_dim"), with_entry(0, 2**30), "DOFs than its type"),
        ((*MODEL, "shape_type"), with_entry(1, newton.GeoType.MESH), "lacks its mesh"),
        ((*MODEL, "shape_contact_pairs"), with_entry(0, -1), "shape_contact_pairs names"),
        (MODEL, lambda a: a | {"shape_source_ptr": np.ones(6)}, "does not fit"),
        (("0/model", "world_count"), lambda _: limits.WORLDS + 1, "worlds are past the limit"),
        (("file", "runs"), lambda _: 10**9, "runs are past the limit"),
        (("0/run", "lesson", "fps"), lambda _: 10**9, "frame rate"),
        (("0/run", "step"), lambda _: 17, "step 17 is not in history"),
        (("0/run", "events"), lambda _: [[3, "party", ""]], "event that cannot be"),
        (("0/samples", "poses"), lambda a: a[:, :1], "samples of poses"),
        ((STEPS, "contacts"), with_entry((1, 0), 6), "a contact names what"),
        ((STEPS, "settings", "rigid_contact_max"), lambda _: 1, r"run\.steelviz.*room for 1\b"),
        ((STEPS, "contact_rows", 0), lambda n: n + 1, "not as many as it says"),
        ((STEPS, "clock", 2, 1), lambda _: -(10**12), "clock contradicts"),
        ((STEPS, "before", 0), edit("body_mass", [5], np.ones(1, "f4")), "lies outside"),
        ((STEPS, "before", 0), edit("shape_body", [0], np.full(1, 5, "i4")), "shape_body names"),
        ((STEPS, "before", 0), edit("joint_q_start", [0], np.ones(1, "i4")), "cannot change"),
        ((STEPS, "before", 0), lambda _: [["forget", np.ones(9, bool)]], "a mask"),
    ],
)
def test_a_contradiction_is_named(place, change, words, sound, tmp_path):
    with pytest.raises(InputError, match=words):
        load_run(write(tmp_path / "run.steelviz", changed(sound["steelviz"], place, change)))


def test_a_triangle_must_name_its_own_vertices(tmp_path):
    def build(_values):
        builder = new_builder()
        builder.add_shape_mesh(-1, mesh=newton.Mesh.create_box(1.0, 1.0, 0.1))
        add_cube(builder, "cube", at(0.0, 0.0, 1.0))
        return builder

    path = tmp_path / "run.steelviz"
    documents = documents_of(Run(toy(build)), path)
    write(path, changed(documents, ("0/model", "sources", 0, "indices"), with_entry(4, 10**6)))
    with pytest.raises(InputError, match="vertices that it lacks"):
        load_run(path)


@pytest.mark.parametrize(
    "name", ["_art_to_world", "_friction_patches.previous.body_a", "_ws_prev_mf_slot"]
)
def test_a_wild_index_in_what_newton_carried_changes_no_row(name, sound, tmp_path):
    place = ("0/carried/2", "solver", name)
    assert reduce(getitem, place, sound["newton"]).size
    wild = changed(sound["newton"], place, with_entry(slice(None), 2**30))
    runs = [load_run(write(tmp_path / "run.steelviz", each)) for each in (wild, sound["newton"])]
    assert_same_frame(runs[0].frame(), runs[1].frame())


def archive_of(path, text, numbers=b"", claimed=None, method=zipfile.ZIP_DEFLATED):
    """With only a cover, whose `.bin` the directory says to be `claimed` bytes long."""
    with zipfile.ZipFile(path, "w", method) as archive:
        archive.writestr("file.json", text)
        archive.writestr("file.bin", numbers)
    if claimed is not None:
        content = bytearray(path.read_bytes())
        struct.pack_into("<I", content, content.rindex(b"PK\x01\x02") + 24, claimed)
        path.write_bytes(content)


def array(shape):
    return f'{{"$array": ["|u1", {shape}, 0]}}'


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ((array([10**9, 10**9]), b"8 bytes."), "does not fit file.bin"),
        ((f"[{array([8])}, {array([8])}]", b"8 bytes."), "does not fit file.bin"),
        ((array([2**31 - 1]), b"8 bytes.", 2**31 - 1), "shorter than its header says"),
        (("{}", 2**25), "holds more than its arrays"),
        ((array([8]), 2**25, 8), "CRC"),
        (("{}", b"", None, zipfile.ZIP_BZIP2), "neither stored nor deflated"),
        (("[" * 100_000,), "nested too deep"),
        (("[" * (limits.NESTING + 1) + "]" * (limits.NESTING + 1),), "nested past the limit"),
        (('{"format": ',), "is not JSON"),
    ],
)
def test_a_lying_archive_is_refused_before_it_is_unpacked(arguments, words, tmp_path):
    text, *rest = arguments
    archive_of(tmp_path / "run.steelviz", text, *map(bytes, rest[:1]), *rest[1:])
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match=words):
            load_run(tmp_path / "run.steelviz")
        unfilled = 2**25 * (words == "holds more than its arrays")
        assert tracemalloc.get_traced_memory()[1] < 2**22 + unfilled
    finally:
        tracemalloc.stop()


def test_an_archive_that_unpacks_past_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "UNPACKED_BYTES", 2**20)
    archive_of(tmp_path / "run.steelviz", array([2**21]), bytes(2**21))
    with pytest.raises(InputError, match="unpacked bytes are past the limit"):
        load_run(tmp_path / "run.steelviz")
