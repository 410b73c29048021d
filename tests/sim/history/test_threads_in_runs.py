"""A run of many worlds is the same on any number of threads, also across a save."""

import io
import os
from dataclasses import asdict

import numpy as np
import pytest

from steelviz.cli import signals
from steelviz.cli.main import execute
from steelviz.formats.saved import load_run, save_run
from steelviz.sim.run import Run
from steelviz.sources.opening import open_source
from steelviz.sources.sandbox import Sandbox
from steelviz.workbench.host import Host
from steelviz_solver import get_threads, using_threads
from steelviz_solver.threads.pool import parts_for
from toys import resting, toy

# A swimming limb with a tendon, a filtered actuator and a ball joint's limit and spring.
LIMB = """<mujoco><option density="1000" viscosity="0.01"/><worldbody>
  <geom type="plane" size="0 0 1"/>
  <body name="trunk" pos="0 0 0.05"><freejoint/><geom type="box" size=".1 .05 .05"/>
    <site name="a" pos="0 0 .08"/>
    <body pos=".15 0 0"><joint type="ball" range="0 10" stiffness="0.5"/>
      <geom type="capsule" size=".02" fromto="0 0 0 .2 0 0"/><site name="b" pos=".2 0 .03"/>
  </body></body></worldbody>
  <tendon><spatial name="t" stiffness="40" springlength=".3"><site site="a"/><site site="b"/>
  </spatial></tendon>
  <actuator><general tendon="t" dyntype="filter" dynprm=".05" biastype="affine" biasprm="-1 0 0"/>
  </actuator></mujoco>"""


def played(threads):
    with using_threads(threads):
        sandbox = Sandbox(run := Run(toy(resting)))
        sandbox.add("box", (0.02, 0.0, 0.2), size=0.1)
        sandbox.copy(50)
        sandbox.randomize("body:cube:mass", 0.5, 2.0)
        assert (parts_for(50, run.simulation.mirror.model.joint_dof_count) > 1) == (threads > 1)
        run.advance(70)
    return run


def seen(run):
    frame = run.frame()
    return frame.poses, frame.velocities, asdict(frame.report.rows), run.timeline.residual


def test_the_past_comes_back_on_other_threads_and_from_a_file(tmp_path):
    alone, together = played(1), played(3)
    np.testing.assert_equal(seen(together), seen(alone))
    save_run(tmp_path / "run.steelviz", together)
    with using_threads(7):
        runs = together, load_run(tmp_path / "run.steelviz")
        for step in (66, 40):
            for run in (alone, *runs):
                run.seek(step)
                np.testing.assert_equal(seen(run), seen(alone))


def test_tendons_and_forces_give_the_same_bits(tmp_path):
    (path := tmp_path / "limb.xml").write_text(LIMB)
    results = []
    for threads in (1, 3):
        with using_threads(threads):
            sandbox = Sandbox(run := open_source(path, device="cpu")[0])
            sandbox.copy(60)
            sandbox.randomize("body:trunk:mass", 0.5, 2.0)
            run.advance(40)
        results.append(seen(run))
    assert run.stopped is None
    np.testing.assert_equal(*results)


def test_the_flag_holds_for_the_command_and_its_processes(monkeypatch):
    def note(*_):
        noted.append((get_threads(), os.environ["STEELVIZ_THREADS"]))
        return 0

    noted, before = [], get_threads()
    monkeypatch.setattr(signals, "execute", note)
    assert execute(["signals", "hello-steel", "--threads", "5"], io.StringIO()) == 0
    assert noted == [(5, "5")] and get_threads() == before
    assert Host("box", threads=5).command[-1] == "'steelviz' serve --threads 5; exit"


@pytest.mark.parametrize("count", ["0", "257", "all"])
def test_a_bad_number_of_threads_is_refused(count, capsys):
    assert execute(["run", "hello-steel", "--threads", count], io.StringIO()) == 2
    assert "--threads: must be a whole number from 1 to 256" in capsys.readouterr().err
