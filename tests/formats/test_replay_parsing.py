"""Long strings bypass the parser, and the outcome is the parser's all the same."""

import base64
import json

import numpy as np
import pytest

from steelviz.formats.files import parse_json
from steelviz.formats.replay import parsing
from steelviz.formats.replay.reading import read_replay
from steelviz.sim.errors import InputError

LONG = "Ab+/09" * 20 + "=="


def outcome(parse, content):
    try:
        return parse(content)
    except InputError as error:
        return str(error)


@pytest.mark.parametrize("piece", [7, 16, 50])
@pytest.mark.parametrize(
    "text",
    [
        json.dumps({"a": LONG, "b": [{"c": LONG[1:], "d": 1.5, "e": 2}]}),
        json.dumps({LONG: 1, "a": [LONG], "b": LONG}),
        json.dumps({"a": f'"{LONG}', "b": f"\n{LONG}", "c": f"é{LONG}", "d": f'{LONG}"'}),
        json.dumps({"a": LONG, "b": LONG})[:-40],
        f'{{"a": "{LONG}", "a": 1}}',
        f'{{"a": "{LONG}", "b": }}',
        f'{{"a"{LONG}"b": 1}}',
        f'{{"a":{"1" * 200},"b": 1}}',
    ],
    ids=lambda text: str(len(text)),
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_it_reads_and_refuses_as_the_parser_does(monkeypatch, text, piece, encoding):
    monkeypatch.setattr(parsing, "_PIECE", piece)
    content = text.encode(encoding)
    assert outcome(parsing.parse_in_turns, content) == outcome(parse_json, content)


def test_the_parser_is_not_handed_the_poses(monkeypatch, tmp_path):
    handed = []

    def parse(text, **hooks):
        handed.append(len(text))
        return parse_json(text, **hooks)

    monkeypatch.setattr(parsing, "parse_json", parse)
    poses = np.random.default_rng(0).random((4000, 10, 7), np.float32)
    variant = {"frames": 4000, "bodies": 10, "shapes": [], "metric": []}
    variant["poses"] = base64.b64encode(poses.tobytes()).decode()
    (path := tmp_path / "long.json").write_text(json.dumps({"fps": 30, "variants": [variant] * 2}))
    assert [np.array_equal(each.poses, poses) for each in read_replay(path)] == [True, True]
    assert sum(handed) < 1000
