"""An edit of `condim` acts as the same change of the file."""

import pytest

from steelviz.sim.errors import InputError
from steelviz.sources.opening import open_source

BALL = """<mujoco><worldbody><geom type="plane" size="0 0 1" condim="1"/>
<body name="ball" pos="0 0 .05"><freejoint/><geom size=".05" condim="{}" friction="1 .01 .002"/>
</body></worldbody><keyframe><key qvel="1 0 0 0 10 5"/></keyframe></mujoco>"""


def ball(folder, condim, settings=None, engine=None):
    (path := folder / "ball.xml").write_text(BALL.format(condim))
    return open_source(path, settings=settings, engine=engine)[0]


@pytest.mark.parametrize("condim", [1, 4, 6])
def test_an_edit_gives_the_run_of_the_changed_file(tmp_path, condim):
    edit = {"body:ball:condim": str(condim), "enable_angular_friction": True}
    runs = ball(tmp_path, 3, edit), ball(tmp_path, condim), ball(tmp_path, 3)
    for run in runs:
        run.advance(50)
    edited, written, unchanged = (run.frame().joint_qd for run in runs)
    assert edited == pytest.approx(written, abs=1e-5)
    assert edited != pytest.approx(unchanged, abs=1e-2)
    assert [run.value("body:ball:condim") for run in runs] == [condim, condim, 3]


def test_it_is_refused_where_it_would_do_nothing(tmp_path):
    with pytest.raises(InputError, match="1, 3, 4 or 6"):
        ball(tmp_path, 3, {"body:ball:condim": 5})
    with pytest.raises(InputError, match="only when it is built"):
        ball(tmp_path, 3, {"body:ball:condim": 1}, engine="newton")
