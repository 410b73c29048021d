"""Makes shapes of a link's <visual> and <collision> elements."""

import re
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element

import newton
import numpy as np
from newton import GeoType
from scipy.spatial.transform import Rotation

from steelviz.sim.data.materials import Material, Texture, TextureMapping
from steelviz.sim.data.textures import read_texture
from steelviz.sim.errors import InputError
from steelviz.sim.model.materials import paint
from steelviz.sim.state.placement import Pose
from steelviz.sources.robots.imported import Imported
from steelviz.sources.robots.report import Kind, Notes
from steelviz.sources.robots.skeleton import transform
from steelviz.sources.robots.textures import note_texture
from steelviz.sources.robots.urdf.contacts import (
    material_of_collision,
    material_of_link,
    spring_of_link,
)
from steelviz.sources.robots.urdf.document import Document
from steelviz.sources.robots.urdf.gazebo import Gazebo
from steelviz.sources.robots.urdf.links import states_inertia
from steelviz.sources.robots.urdf.mesh_files import MeshFiles, Scale
from steelviz.sources.robots.urdf.meshes import Locator
from steelviz.sources.robots.urdf.visuals import WHITE, Color, Part, read_drawing
from steelviz_solver.option import suggest

_KINDS = ("box", "sphere", "cylinder", "capsule", "ellipsoid", "plane", "mesh")
_TAGS = (*_KINDS, "drake:capsule", "drake:ellipsoid")
_PLACE = re.compile(r"^(, line \d+)?: (in .*?, once expanded: )?")  # a note names its links
_WATER = 1000.0  # kg/m³
_Load = Callable[[Path, Scale], list[newton.Mesh]]


class Shapes:
    def __init__(self, document: Document, gazebo: Gazebo, locator: Locator) -> None:
        self._document, self._locator, self._meshes = document, locator, MeshFiles()
        self._gazebo = gazebo
        self._drawings, self._textures = cache(read_drawing), cache(read_texture)
        self.files: list[Path] = []  # those that the meshes name
        self._has_visuals = document.root.find("link/visual") is not None
        self._materials: dict[str, Element] = {}
        document.skip(*document.peek(document.root, "material"))  # many are never used
        for path in ("material", "link/visual/material"):
            for material in document.root.iterfind(path):
                if len(material) and (name := material.get("name")):
                    self._materials.setdefault(name, material)

    def add(self, imported: Imported, body: int, link: Element) -> None:
        """Add a link's shapes. Its colliders are drawn where there is nothing else to draw."""
        document = self._document
        drawn = [self._add_visual(imported, body, each) for each in document.all(link, "visual")]
        shown = not any(drawn) if drawn else not self._has_visuals
        density = 0.0 if states_inertia(document, link) else _WATER
        material = material_of_link(document, self._gazebo, link)
        spring = spring_of_link(document, self._gazebo, link, imported.notes)
        is_concave = document.truth(link, "concave")
        for collision in document.all(link, "collision"):
            fields = material | material_of_collision(document, collision)
            own = {key: fields.pop(key) for key in list(fields) if key.startswith("steel:")}
            config = newton.ModelBuilder.ShapeConfig(density=density, is_visible=shown, **fields)
            shapes = self._add_collider(imported, body, collision, config, spring | own)
            if shapes and config.has_shape_collision and "mu" not in fields:
                text = "A link that states no friction has μ = 1."
                imported.notes.add(Kind.GUESSED, text, link.attrib["name"])
            asks = document.find(collision, "sdf") is not None  # Isaac's word for concave
            if document.truth(collision, "concave") or is_concave or asks:
                imported.convex_parts |= dict.fromkeys(shapes, 0)

    def _add_collider(
        self,
        imported: Imported,
        body: int,
        collision: Element,
        config: Any,
        attributes: dict[str, Any],
    ) -> list[int]:
        color, _ = self._paint(collision, imported.notes)
        forms = self._forms(
            collision, lambda file, scale: self._meshes.colliders(file, scale, config.density > 0.0)
        )
        if len(forms) > 1:
            text = "A mesh that holds several solids collides as those parts."
            imported.notes.add(Kind.CHANGED, text, imported.builder.body_label[body])
        common = {"cfg": config, "color": color and color[:3], "custom_attributes": attributes}
        return [imported.builder.add_shape(body=body, **common, **form) for form in forms]

    def _add_visual(self, imported: Imported, body: int, visual: Element) -> bool:
        """Add a visual, or say why it is not drawn. Nothing that is simulated depends on it."""
        document, notes, name = self._document, imported.notes, imported.builder.body_label[body]
        parts: list[Part] = []

        def load(file: Path, scale: Scale) -> list[newton.Mesh]:
            drawing = self._drawings(file, scale)
            parts.extend(drawing.painted(color, texture))
            self.files += drawing.files
            for image, cause in drawing.faults.items():
                if image.lower().endswith(".mtl"):
                    text = f"A mesh has a plain colour. It names a file of materials, and {cause}."
                    notes.add(Kind.GUESSED, text, name, image)
                else:
                    note_texture(notes, cause, name, image)
            if texture and all(part.uvs is None for part in parts):
                note_texture(notes, "its mesh has no texture coordinates", name)
            return [part.mesh for part in parts]

        try:
            mesh = visual.find("geometry/mesh")
            if mesh is not None and not self._locator.find(mesh):
                text = "A visual mesh is missing, so it is not drawn."
                notes.add(Kind.LOST, text, name, mesh.attrib["filename"])
                document.skip(visual)
                return False
            color, texture = self._paint(visual, notes)
            forms = self._forms(visual, load)
        except InputError as error:
            cause = _PLACE.sub("", str(error).removeprefix(str(document.path)))
            notes.add(Kind.LOST, f"A visual is not drawn: {cause}", name)
            document.skip(visual)
            return False
        config = newton.ModelBuilder.ShapeConfig(
            density=0.0, has_shape_collision=False, has_particle_collision=False
        )
        looks = [(part.color, part.material) for part in parts] or [(color, None)]
        if texture and forms and not parts:
            is_plane = forms[0]["type"] == GeoType.PLANE
            mapping = TextureMapping.PLANAR if is_plane else TextureMapping.WRAPPED
            looks = [(color or WHITE, Material(texture=texture, mapping=mapping))]
        for form, (rgba, material) in zip(forms, looks, strict=False):
            colors = {"color": rgba[:3], "opacity": rgba[3]} if rgba else {}
            shape = imported.builder.add_shape(body=body, cfg=config, **colors, **form)
            paint(imported.builder, shape, material)
        return bool(forms)

    def _paint(self, element: Element, notes: Notes) -> tuple[Color | None, Texture | None]:
        """Return the colour and texture of an element's material, or of the one that it names."""
        document = self._document
        own = document.find(element, "material")
        named = self._materials.get(document.get(own, "name"))
        color, texture = None, None
        for material in (named, own):
            try:
                rgba = document.vector(document.find(material, "color"), "rgba", [-1.0] * 4)
                color = tuple(np.clip(rgba, 0.0, 1.0).tolist()) if rgba[3] >= 0.0 else color
            except InputError:
                notes.add(Kind.LOST, "A colour that is not 4 numbers.", document.owner(element))
            image = document.find(material, "texture")
            if image is not None and (name := document.get(image, "filename")):
                try:
                    if (file := self._locator.find(image)) is None:
                        raise ValueError("it is missing")
                    texture = self._textures(str(file))
                except ValueError as error:
                    note_texture(notes, error, document.owner(element), name)
        return color, texture

    def _forms(self, element: Element, load: _Load) -> list[dict[str, Any]]:
        """Return the type, size and pose of each shape that an element stands for."""
        document = self._document
        pose, geometry = document.origin(element), document.find(element, "geometry")
        if (shape := document.find(geometry, *_TAGS)) is None:
            for other in () if geometry is None else geometry:
                if ":" not in other.tag and other.tag != "cdf":  # those are reported as unread
                    cause = f"<{other.tag}> is none of {', '.join(_KINDS)}"
                    raise document.fault(other, cause + suggest(other.tag, _KINDS))
            if geometry is None or not len(geometry):
                document.read.discard(element)
            return []
        if shape.tag == "mesh":
            meshes = self._load(shape, load)
            return [{"type": GeoType.MESH, "src": m, "xform": transform(pose)} for m in meshes]
        if shape.tag == "plane":
            if not any(normal := document.vector(shape, "normal", [0.0, 0.0, 1.0])):
                raise document.fault(shape, "a normal can't be zero")
            pose *= Pose(np.zeros(3), Rotation.align_vectors(normal, [0.0, 0.0, 1.0])[0])
        kind, sizes = _primitive(document, shape)
        return [{"type": kind, "scale": (*sizes, 0.0, 0.0, 0.0)[:3], "xform": transform(pose)}]

    def _load(self, mesh: Element, load: _Load) -> list[newton.Mesh]:
        document, file = self._document, self._locator.locate(mesh)
        document.find(mesh, "drake:declare_convex")  # a hull is the default
        scale = document.numbers(mesh, "scale", 3, 1) if document.get(mesh, "scale") else [1.0]
        try:
            return load(file, tuple(np.broadcast_to(scale, 3).tolist()))
        except InputError:
            raise
        except ValueError as error:
            raise document.fault(mesh, f"the mesh {str(file)!r} cannot be read: {error}") from None


def _primitive(document: Document, shape: Element) -> tuple[GeoType, list[float]]:
    def sizes(attribute: str, count: int = 1) -> list[float]:
        if min(numbers := document.numbers(shape, attribute, count)) < 0.0:
            raise document.fault(shape, f"{attribute} of <{shape.tag}> can't be negative")
        return numbers

    match shape.tag.removeprefix("drake:"):
        case "box":
            return GeoType.BOX, [side / 2.0 for side in sizes("size", 3)]
        case "sphere":
            return GeoType.SPHERE, sizes("radius")
        case "ellipsoid":
            return GeoType.ELLIPSOID, [sizes(axis)[0] for axis in "abc"]
        case "cylinder":
            return GeoType.CYLINDER, [*sizes("radius"), sizes("length")[0] / 2.0]
        case "capsule":  # Bullet and Drake say length, and Newton height
            length = sizes("height" if "height" in shape.attrib else "length")[0]
            return GeoType.CAPSULE, [*sizes("radius"), length / 2.0]
    return GeoType.PLANE, []
