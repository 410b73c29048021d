import pytest

from steelviz.workbench.panels.model.tree import TreeEntry, caption
from steelviz.workbench.selection import Selection


@pytest.mark.parametrize(
    ("above", "label", "shown"),
    [
        ("ant/torso", "ant/torso/leg/hip", "leg/hip"),
        ("/World/env_7/base", "/World/env_7/joints/hip", "joints/hip"),
        ("ant/torso", "ant/torso", "torso"),
        ("torso", "left/leg", "left/leg"),
    ],
)
def test_a_path_is_shown_from_where_it_leaves_that_of_the_body_above(above, label, shown):
    root = TreeEntry(above, "body", None, Selection(above))
    entries = [root, TreeEntry(label, "body", 0, Selection(label))]
    assert [caption(entries, entry) for entry in entries] == [above, shown]
