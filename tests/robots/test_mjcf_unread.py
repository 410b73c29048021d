"""What the importer of MJCF does not read is reported, with no list of losses."""

import mujoco
import pytest

from robot_files import mjcf, opened, write
from steelviz.sim.errors import InputError
from steelviz.sources.robots.mjcf.unread import WatchedModel, note_unread
from steelviz.sources.robots.report import Kind, Notes

ARM = '<body name="arm" gravcomp="0.5"><joint name="hip" {}/><geom size="0.1"/><site/></body>'


def losses(notes):
    return [(note.text, note.names) for note in notes if note.kind is Kind.LOST]


def lost(tmp_path, world, rest=""):
    run = opened(write(tmp_path, "a.xml", mjcf(world, rest)))
    return losses(run.scene.robot.report(run.settings))


def test_an_array_is_reported_until_something_reads_it():
    model = mujoco.MjModel.from_xml_string(mjcf(ARM.format("")))
    watched, wanted = (
        WatchedModel(model),
        "The `gravcomp` of each of these <body> elements.",
    )

    def report():
        note_unread(model, watched.read, notes := Notes())
        return dict(losses(notes.report()))

    assert report()[wanted] == ("arm",)
    assert watched.body_gravcomp[1] == 0.5
    assert wanted not in report()


def test_what_is_switched_off_or_only_drawn_is_no_loss(tmp_path):
    world = ARM.format('range="-1 1" limited="false" group="2"') + '<light/><camera pos="1 2 3"/>'
    rest = '<option iterations="3"><flag contact="disable" gravity="disable"/></option>'
    assert lost(tmp_path, world, rest + '<keyframe><key qpos="1" qvel="2"/></keyframe>') == []


@pytest.mark.parametrize(
    ("world", "word", "owner"),
    [
        (ARM.format('frictionloss="1" solreffriction="0.3 1"'), "solref", "hip"),
        ('<flexcomp name="rag" type="grid" count="2 2 1" dim="2"/>', "<flex>", "rag"),
    ],
)
def test_a_loss_is_reported_with_its_owner(tmp_path, world, word, owner):
    assert [names for text, names in lost(tmp_path, world) if word in text] == [(owner,)]


@pytest.mark.parametrize("made_up", [ARM.format('wobble="2"'), '<body><wobble by="2"/></body>'])
def test_a_made_up_tag_is_named(tmp_path, made_up):
    with pytest.raises(InputError, match="wobble"):
        lost(tmp_path, made_up)
