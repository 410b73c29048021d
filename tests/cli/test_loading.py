"""What a command loads at its start, and what it leaves at its end."""

import subprocess
import sys

SCRIPT = """
import atexit, pathlib, newton, steelviz_solver

here = pathlib.Path(__file__).parent
log = open(here / "log.txt", "w")
steelviz_solver.Rows.tell = lambda text: log.write(text)  # a library's class now holds the file
atexit.register((here / "handler.txt").write_text, "called")

builder = newton.ModelBuilder()
builder.add_shape_sphere(builder.add_body(), radius=0.1)
model = builder.finalize()
solver = steelviz_solver.SolverSteel(model)
solver.step(model.state(), model.state(), model.control(), None, 0.01)
steelviz_solver.Rows.tell("never closed")
print("no new line", end="")
"""


def command(*words):
    return subprocess.run([sys.executable, *words], capture_output=True, text=True, check=True)


def test_list_loads_neither_warp_nor_newton():
    done = command("-X", "importtime", "-m", "steelviz", "list")
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "loop-closure" in done.stdout and "argparse" in loaded
    assert not loaded & {"warp", "newton", "scipy", "mujoco"}


def test_a_script_keeps_its_open_file_its_handler_and_its_output(tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT)
    done = command("-m", "steelviz", "run", str(tmp_path / "script.py"))
    assert (tmp_path / "log.txt").read_text() == "never closed"
    assert (tmp_path / "handler.txt").read_text() == "called"
    assert "no new line" in done.stderr
