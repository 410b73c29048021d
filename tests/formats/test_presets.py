import math
from pathlib import Path

import pytest

from steelviz.formats.presets import Presets
from steelviz.sim.errors import InputError

SAMPLE = Path(__file__).with_name("samples") / "presets-1.json"
TIGHT = {
    "dt": 0.002,
    "iterations": 4,
    "enable_bilateral_preelimination": True,
    "drive_mode": "rows",
    "velocity_limit_activation_fraction": math.inf,
    "contact_gap_gate": None,
}


@pytest.fixture
def presets(tmp_path):
    return Presets(tmp_path / "not yet" / "presets.json")


def test_version_1_is_read_and_written(presets):
    assert Presets(SAMPLE).load("tight loops") == TIGHT
    presets.save("tight loops", TIGHT)
    assert presets.path.read_text() == SAMPLE.read_text()


def test_two_windows_see_each_others_presets(presets):
    other = Presets(presets.path)
    assert presets.names() == []
    presets.save("b", {"iterations": 2})
    other.save(' ../"Å" ', {})
    presets.save("b", {"iterations": 3})
    assert other.names() == ['../"Å"', "b"] and other.load("b") == {"iterations": 3}
    other.delete("b")
    assert presets.names() == ['../"Å"']


def test_they_are_kept_in_the_users_folder(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    assert Presets().path == tmp_path / "steelviz" / "presets.json"


def test_bad_names_are_refused(presets):
    presets.save("quick", {})
    for name in ("", "  ", "two\nlines", "x" * 81):
        with pytest.raises(InputError, match="one line"):
            presets.save(name, {})
    for act in (presets.load, presets.delete):
        with pytest.raises(InputError, match="did you mean 'quick'"):
            act("quack")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"{", "line 1"),
        (b"\xff\xfe\xfd", "decode"),
        (b"[]", "no format_version"),
        (b'{"format_version": 2, "presets": {}}', "newer steelviz"),
        (b'{"format_version": 1}', "no presets"),
        (b'{"format_version": 1, "presets": {"a": {"dt": []}}}', "'a' is not a set"),
    ],
)
def test_a_file_that_is_not_understood_is_not_written_over(tmp_path, content, cause):
    path = tmp_path / "presets.json"
    path.write_bytes(content)
    with pytest.raises(InputError, match=f"presets.json.*{cause}"):
        Presets(path).save("new", {})
    assert path.read_bytes() == content
