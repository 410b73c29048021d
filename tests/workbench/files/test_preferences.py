import json
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from steelviz.workbench.files.plot_layout import Plot, PlotMode
from steelviz.workbench.files.preferences import Preferences, WindowState

ANY_JSON = st.recursive(
    st.none() | st.booleans() | st.floats() | st.sampled_from(["", "a", "/a", "/\0"]),
    lambda inner: st.lists(inner) | st.dictionaries(st.just("a"), inner),
    max_leaves=6,
)


def test_two_windows_keep_each_others_changes(tmp_path):
    path = tmp_path / "new" / "window.json"
    first, second = Preferences(path), Preferences(path)
    for number in range(12):
        first.add_recent(Path(f"/{number % 11}.urdf"))
    first.finish()
    second.change(lambda old: replace(old, scheme="light"))
    second.finish()
    expected = tuple(f"/{number}.urdf" for number in (0, *range(10, 1, -1)))
    assert Preferences(path).now == WindowState(scheme="light", recent=expected)


def test_the_first_version_of_the_file_opens():
    sample = Path(__file__).parents[2] / "formats" / "samples" / "window-1.json"
    assert Preferences(sample).now == WindowState(scheme="dark", recent=("/robots/bras é.urdf",))


@pytest.mark.parametrize("name", ["window-1-layout.json", "window-2-layout.json", "window-3.json"])
def test_a_file_of_each_version_is_rewritten_whole(tmp_path, name):
    path, sample = tmp_path / "window.json", Path(__file__).parents[2] / "formats/samples" / name
    path.write_bytes(sample.read_bytes())
    preferences, before = Preferences(path), json.loads(sample.read_text())
    preferences.change(lambda old: old)
    preferences.finish()
    if "layout" in before:
        before |= {"layouts": {"own": before.pop("layout")}, "pinned_layout": "own"}
    assert json.loads(path.read_text()).items() >= (before | {"version": 3}).items()


def test_the_second_version_of_the_file_opens():
    now = Preferences(Path(__file__).parents[2] / "formats" / "samples" / "window-2.json").now
    assert now.controllers == {"/robots/arm.urdf": "/robots/reach.py"}
    assert now.plots["/robots/arm.urdf"] == (
        Plot(("joint:elbow:position", "joint:elbow:force"), PlotMode.AGAINST),
        Plot(("Residual",)),
    )


@given(ANY_JSON, ANY_JSON)
def test_a_damaged_plot_spoils_no_other(tmp_path_factory, signals, other):
    path = tmp_path_factory.getbasetemp() / "plots.json"
    plots = [{"signals": ["energy"], "mode": other}, {"signals": signals}, other]
    path.write_text(json.dumps({"version": 2, "plots": {"a": plots, "b": other}}))
    first, *rest = Preferences(path).now.plots["a"]
    assert first == Plot(("energy",))
    assert all(isinstance(name, str) for plot in rest for name in plot.signals)


@pytest.mark.parametrize(
    "content",
    [b"", b"\xff\x00\xfe", b'{"version": 1, "sch', b"[" * 10**5, b"[]", b'{"version": 9}'],
    ids=["empty", "binary", "cut", "nested", "list", "later"],
)
def test_a_damaged_file_gives_the_defaults_and_is_replaced(tmp_path, content):
    path = tmp_path / "window.json"
    path.write_bytes(content)
    preferences = Preferences(path)
    assert preferences.now == WindowState()
    preferences.add_recent(Path("/arm.xml"))
    preferences.finish()
    assert Preferences(path).now.recent == ("/arm.xml",)


@given(ANY_JSON, ANY_JSON)
def test_a_damaged_entry_spoils_no_other(tmp_path_factory, recent, layout):
    path = tmp_path_factory.getbasetemp() / "window.json"
    path.write_text(
        json.dumps({"version": 1, "scheme": "dark", "recent": recent, "layout": layout})
    )
    now = Preferences(path).now
    assert now.scheme == "dark"
    assert all(isinstance(state, str) for state in now.layouts.values())
    assert all(Path(name).is_absolute() for name in now.recent)
