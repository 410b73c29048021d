"""The units in which the panel of options lists edits of the model."""

from steelviz.workbench.panels.options import shown_options

RAIL = """<mujoco><worldbody><body>
  <joint name="arm:rail" type="slide"/><geom size="0.05"/>
  <body><joint name="wrist"/><geom size="0.05" pos="0.2 0 0"/></body>
</body></worldbody></mujoco>"""


def test_a_slide_is_edited_in_metres_and_a_hinge_in_radians(bench, tmp_path):
    (path := tmp_path / "rail.xml").write_text(RAIL)
    bench.open_paused(str(path))
    units = {
        "joint:arm:rail:limit_upper": "m",
        "joint:wrist:limit_upper": "rad",
        "joint:*:velocity_limit": "rad/s or m/s",
    }
    for name in units:
        bench.editor.set_option(name, 0.5)
    bench.settle()
    shown = shown_options(bench.variant)
    assert {name: shown[name].unit for name in units} == units
    assert "arm:rail.position" not in shown
