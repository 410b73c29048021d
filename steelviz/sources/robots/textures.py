"""Reads a robot's textures as it is imported, so that a missing or bad one is in the report."""

from functools import cache
from pathlib import Path

from newton import ShapeFlags

from steelviz.formats.lookup import in_any_case
from steelviz.sim.data.materials import Material, Texture
from steelviz.sim.data.textures import read_texture
from steelviz.sim.model.materials import material_of_mesh, paint
from steelviz.sources.robots.imported import Imported
from steelviz.sources.robots.report import Kind, Notes
from steelviz.sources.robots.skeleton import owner

_PLAIN = Material()


def note_texture(notes: Notes, cause: object, *names: str) -> None:
    notes.add(Kind.LOST, f"A texture is not drawn: {cause}.", *names)


def paint_meshes(imported: Imported) -> None:
    """Make materials of the textures that Newton's meshes name."""

    @cache
    def read(name: str) -> Texture:
        if file := in_any_case(Path(name)):
            imported.files = [*imported.files, file]
        return read_texture(str(file or name))

    builder = imported.builder
    known: dict[int, Material | None] = {}
    for shape, mesh in enumerate(builder.shape_source):
        if not builder.shape_flags[shape] & ShapeFlags.VISIBLE:
            continue
        if id(mesh) not in known:
            try:
                known[id(mesh)] = material_of_mesh(mesh, read)
            except ValueError as error:
                files = [Path(mesh.texture).name] if isinstance(mesh.texture, str) else []
                note_texture(imported.notes, error, owner(builder, shape), *files)
                known[id(mesh)] = _PLAIN  # or the model would look for it again
        paint(builder, shape, known[id(mesh)])
