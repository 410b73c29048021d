"""Builds the model of a URDF or a xacro, and reports what was not read."""

from pathlib import Path

from steelviz.sources.robots.bounds import take_bounds
from steelviz.sources.robots.imported import Imported, Reader, undamped_builder
from steelviz.sources.robots.report import Notes
from steelviz.sources.robots.skeleton import welded_to
from steelviz.sources.robots.urdf.contacts import settle_contacts
from steelviz.sources.robots.urdf.document import Document
from steelviz.sources.robots.urdf.expansion import Expansion
from steelviz.sources.robots.urdf.gazebo import Gazebo, close_loops
from steelviz.sources.robots.urdf.joints import add_joints, start_within_limits
from steelviz.sources.robots.urdf.links import body_attributes, settle_masses
from steelviz.sources.robots.urdf.meshes import Locator
from steelviz.sources.robots.urdf.mujoco_tags import MujocoTags
from steelviz.sources.robots.urdf.shapes import Shapes
from steelviz.sources.robots.urdf.tree import tree_of
from steelviz.sources.robots.urdf.unread import report_unread


def open_urdf(path: Path, expansion: Expansion | None = None) -> Reader:
    """Read a file, or what it expands to if it is a xacro."""
    document = Document(path, expansion.text if expansion else None)
    notes, includes = (expansion.notes, expansion.files) if expansion else (Notes(), [])
    tree, gazebo, mujoco = tree_of(document), Gazebo(document), MujocoTags(document)
    locator = Locator(document, mujoco)
    shapes = Shapes(document, gazebo, locator)
    document.get(document.root, "version")

    def read(free_base: bool) -> Imported:
        builder = undamped_builder()
        title = document.get(document.root, "name")
        imported = Imported(builder=builder, notes=notes.copy(), title=title)
        with imported.notes.taking_warnings("Newton"):
            for name, link in tree.links.items():
                attributes = body_attributes(document, gazebo, name)
                body = builder.add_link(label=name, custom_attributes=attributes)
                shapes.add(imported, body, link)
            add_joints(document, tree, gazebo, imported, free_base)
        take_bounds(imported)
        close_loops(document, gazebo, imported)
        start_within_limits(imported)
        settle_masses(document, tree, imported)
        mujoco.apply(imported)
        settle_contacts(document, gazebo, imported)
        _keep_static_meshes(imported)
        gazebo.settle_rest(tree.links.keys() | tree.joints.keys(), imported.notes)
        report_unread(document, imported.notes)
        imported.files = [*includes, *locator.files, *shapes.files]
        return imported

    return read


def _keep_static_meshes(imported: Imported) -> None:
    """Let a concave mesh that cannot move collide as it is, as in Bullet."""
    heads = welded_to(imported.builder)
    for shape in list(imported.convex_parts):
        if heads[imported.builder.shape_body[shape]] < 0:
            del imported.convex_parts[shape]
            imported.exact_meshes.add(shape)
