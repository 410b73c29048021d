"""`attach` with no display, and `check` of a folder."""

import io
import json
import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from jobs import RecordedTraining
from steelviz.cli.main import execute
from steelviz.formats.jobs.reading import read_job


def steelviz(*words):
    out = io.StringIO()
    return execute(list(map(str, words)), out), out.getvalue()


@pytest.fixture(scope="module")
def ended(tmp_path_factory):
    training = RecordedTraining(folder := tmp_path_factory.mktemp("flights"))
    for world, dof in ((1, 0), (3, 0), (3, 2)):
        training.step(2)
        training.spoil(world, dof)
    training.job.finish()
    return folder


@pytest.fixture
def copied(ended, tmp_path):
    [solver] = shutil.copytree(ended, tmp_path / "flights").iterdir()
    return solver


def test_check_prints_a_folder_as_its_faults(ended):
    status, text = steelviz("check", ended)
    assert status == 1 and "3 incidents, 2 faults" in text
    assert "joint_f at arm\n         2 times in 2 worlds, steps 2 to 5." in text
    document = json.loads(steelviz("check", ended, "--json")[1])
    found = [(f["severity"], f["body"], f["world"], f["step"]) for f in document["findings"]]
    assert found == [("error", "arm", 1, 2), ("error", "cube", 3, 8)]
    assert steelviz("rows", document["groups"][1]["files"][0]["path"])[0] == 1


def test_attach_with_no_display_prints_the_worlds_in_order(ended, monkeypatch):
    for name in ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"):
        monkeypatch.delenv(name, raising=False)
    status, text = steelviz("attach", ended)
    assert status == 0 and "ended after 9 steps" in text and "4 worlds, 2 not finite" in text
    document = json.loads(steelviz("attach", ended, "--json", "--sort", "resets", "--top", 3)[1])
    assert [(w["world"], w["resets"]) for w in document["worlds"]] == [(3, 2), (1, 1), (0, 0)]


def test_a_world_is_saved_from_the_terminal(tmp_path):
    training = RecordedTraining(tmp_path, files=0)
    training.step()
    with ThreadPoolExecutor(1) as viewer:
        saving = viewer.submit(steelviz, "attach", tmp_path, "--save", 0)
        training.step_until(saving.done)
    training.job.finish()
    [group] = read_job(tmp_path).groups
    assert saving.result() == (0, f"{group.files[0].path}\n")
    assert steelviz("check", tmp_path)[0] == 0


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("attach {}/missing --text", "No such file"),
        ("attach {}/missing", "there is no folder"),
        ("attach {} --save 0", "the job has ended"),
        ("attach {} --sort reward", "there is no column 'reward'"),
        ("attach {} --solver x", "there is no solver 'x'"),
        ("attach {} --json --host box", "run `attach` there"),
        ("check {} --set iterations=2", "one of its files"),
        ("record missing.py --to {}", "No such file"),
        ("record no-such-program --to {}", "nor a program"),
        ("record sh --to {} --break nonsense", "cannot break on"),
        ("record sh --to {} --keep nan", "--keep must be"),
    ],
)
def test_bad_input_gets_one_line(words, cause, ended, capsys, monkeypatch):
    monkeypatch.setenv("DISPLAY", ":none")
    assert steelviz(*(word.format(ended) for word in words.split())) == (2, "")
    [line] = capsys.readouterr().err.splitlines()
    assert cause in line


def test_damaged_files_are_named_and_the_rest_is_listed(copied, capsys):
    (copied / "status.json").write_text('{"format": "steelviz-job", "format_version": 1}')
    (copied / "cut.steelviz").write_bytes(b"PK")
    os.mkfifo(copied / "pipe.steelviz")
    status, text = steelviz("check", copied.parent)
    assert status == 1 and "3 incidents, 2 faults" in text
    told = capsys.readouterr().err
    assert "status.json' is damaged" in told and "cut.steelviz" in told


def test_a_job_on_another_machine_is_judged_by_its_last_sign_of_life(copied):
    path = copied / "status.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"host": "node7", "ending": ""}))
    assert read_job(copied.parent).chosen.state == "running"
    os.utime(path, (0, path.stat().st_mtime - 1000))
    assert read_job(copied.parent).chosen.state == "died"


def test_the_sample_of_the_first_format_reads_whole():
    news = read_job(Path(__file__).parents[1] / "formats" / "samples" / "job-1")
    assert news.chosen.progress == "ended after 4 steps"
    assert news.table.values("not finite").tolist() == [0, 1]
    assert [group.title for group in news.groups] == ["NaN came in through joint_f at arm"]


def test_a_folder_whose_job_has_not_begun_can_be_attached_to_but_not_checked(tmp_path):
    status, text = steelviz("attach", tmp_path, "--json")
    assert status == 0 and json.loads(text)["solvers"] == []
    assert steelviz("check", tmp_path) == (2, "")
