"""`steelviz record` runs real processes, which behave as they do without it."""

import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from jobs import PATIENCE
from steelviz.formats.jobs.reading import read_job

RECORD = [sys.executable, "-P", "-m", "steelviz", "record"]
TESTS = Path(__file__).resolve().parents[1]

PLAIN = """
import builtins, os, signal, sys
print(__name__, __file__, sys.argv, sys.path, os.getcwd(), builtins.customized, input())
print([signal.getsignal(each) for each in (signal.SIGINT, signal.SIGTERM, signal.SIGPIPE)])
print(sorted(set(sys.modules) & {"warp", "steelviz", "numpy"}), flush=True)
print("to the error stream", file=sys.stderr)
sys.exit(7) if sys.argv[1] == "exit" else os.kill(os.getpid(), int(sys.argv[1]))
"""

# The first process only launches. Its child makes a solver, and forks one that steps it too.
LAUNCHER = """
import subprocess, sys
sys.exit(subprocess.run([sys.executable, "worker.py"]).returncode)
"""
WORKER = """
import multiprocessing, os, signal
import newton
import numpy as np
from warp import capture_launch
from training import Training, put

def child():
    put(training.control.joint_f, 7, np.nan)
    capture_launch(training.graph)

training = Training(worlds=2)
newton.viewer.ViewerNull().log_array("reward", np.array([0.5, 2.0]))
training.launch(2)
process = multiprocessing.get_context("fork").Process(target=child)
process.start()
process.join()
assert signal.getsignal(signal.SIGTERM) == signal.SIG_DFL
print("pid", os.getpid(), process.pid, flush=True)
input()
"""


def environment(*paths):
    known = [*map(str, paths), *filter(None, [os.environ.get("PYTHONPATH")])]
    return os.environ | {"PYTHONPATH": os.pathsep.join(known)}


@pytest.mark.parametrize("ending", ["exit", str(int(signal.SIGINT)), str(int(signal.SIGTERM))])
def test_a_script_cannot_tell_that_it_is_recorded(ending, tmp_path):
    for name, text in {
        "code/train.py": PLAIN,
        "site/sitecustomize.py": "import builtins\nbuiltins.customized = 'by the user'",
    }.items():
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).write_text(text)

    def outcome(*command):
        ended = subprocess.run(
            [*command, ending, "--to", "--", "a b"],
            cwd=tmp_path,
            env=environment(tmp_path / "site"),
            timeout=PATIENCE,
            input="typed\n",
            text=True,
            capture_output=True,
            check=False,
        )
        return ended.returncode, ended.stdout, ended.stderr

    bare = outcome(sys.executable, "code/train.py")
    assert "by the user typed" in bare[1]
    assert outcome(*RECORD, "code/train.py", "--to", "flights", "--") == bare


def test_each_process_of_a_job_has_its_folder_and_shows_how_it_ended(tmp_path):
    (tmp_path / "launcher.py").write_text(LAUNCHER)
    (tmp_path / "worker.py").write_text(WORKER)
    with subprocess.Popen(
        [*RECORD, sys.executable, "--to", "flights", "--keep", "0.1", "--", "launcher.py"],
        cwd=tmp_path,
        env=environment(TESTS),
        text=True,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
    ) as job:
        lines = []
        while not (line := job.stdout.readline()).startswith("pid"):
            assert line, lines
            lines.append(line)
        parent, child = map(int, line.split()[1:])
        running = read_job(tmp_path / "flights")
        os.kill(parent, signal.SIGTERM)
    assert not [line for line in lines if re.search(r"steelviz\.|observe", line)]
    assert [(s.pid, s.state) for s in running.solvers] == [(parent, "running"), (child, "ended")]
    assert running.table.values("log:reward").tolist() == [0.5, 2.0]
    [file] = running.groups[0].files
    assert (file.solver, file.world, file.step) == (running.solvers[1].name, 1, 4)
    states = {each.pid: each.state for each in read_job(tmp_path / "flights").solvers}
    assert states == {parent: "ended", child: "ended"} and job.returncode == 256 - signal.SIGTERM
    assert read_job(running.chosen.folder).chosen.ending == "It was ended by SIGTERM."
    (running.chosen.folder / "sigterm").write_text("")  # as any other signal leaves it
    assert read_job(running.chosen.folder).chosen.state == "died"
