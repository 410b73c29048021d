"""The manual's tables of scenes and tutorials are whole, and each scene has its picture."""

import re
from pathlib import Path

from PIL import Image

from steelviz.workbench.manual_files import picture_of
from steelviz_scenes import SCENES

DOCS = Path(__file__).resolve().parents[2] / "docs"
REFERENCE = DOCS / "reference"
RANDOMIZED = (
    *("armature", "com", "drive_gains", "effort_limits", "friction", "gravity", "inertia"),
    *("joint_damping", "joint_friction", "mass", "per_world_mixed", "pushes", "restitution"),
    *("terrain_friction", "velocity_limits"),
)


def section(page, heading):
    text = (REFERENCE / page).read_text(encoding="utf-8")
    return text.partition(f"\n## {heading}\n")[2].partition("\n## ")[0]


def tutorials(heading):
    return re.findall(r"^\| `(\w+)` \| (.+) \|$", section("tutorials.md", heading), re.MULTILINE)


def test_all_79_tutorials_are_listed_once():
    names = [name for name, _ in tutorials("The scene for each tutorial")]
    assert [name[:3] for name in names[:64]] == [f"{number:02}_" for number in range(1, 65)]
    assert names[64:] == [f"dr_{name}" for name in RANDOMIZED]


def test_each_tutorial_has_scenes_that_exist_or_says_what_it_needs():
    scenes = {
        name: set(re.findall(r"`(.+?)`", cell))
        for name, cell in tutorials("The scene for each tutorial")
    }
    assert set().union(*scenes.values()) <= set(SCENES)
    assert {name for name in scenes if not scenes[name]} == set(dict(tutorials("What cannot run")))
    assert all(scenes[name] for name, _ in tutorials("What runs in part"))
    assert len(SCENES) >= 60


def test_the_manual_shows_each_scene_under_its_group_with_its_picture():
    shown = []
    for part in section("scenes.md", "The gallery").split("\n### ")[1:]:
        lines = re.findall(r"^\| !\[\]\((.+?)\) \| `(.+?)` \| .+ \|$", part, re.MULTILINE)
        group = part.partition("\n")[0]
        shown += [(group, name, (REFERENCE / path).resolve()) for path, name in lines]
    assert shown == [(scene.group, scene.id, picture_of(scene.id)) for scene in SCENES.values()]


def test_each_scene_has_a_small_picture_and_no_picture_is_left_over():
    """`scripts/draw_gallery.py ID` draws one that is missing."""
    pictures = {picture_of(name) for name in SCENES}
    assert set((DOCS / "images" / "scenes").iterdir()) == pictures
    for path in pictures:
        with Image.open(path) as picture:
            darkest, brightest = picture.convert("L").getextrema()
        assert picture.size == (256, 160) and path.stat().st_size < 16_000, path.name
        assert brightest - darkest > 60, path.name  # the bare ground has less contrast
