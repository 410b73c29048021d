"""Hands a checked URDF to Newton's importer, and settles what the format leaves open."""

from copy import deepcopy
from functools import partial
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from steelviz.sources.robots.bounds import take_bounds
from steelviz.sources.robots.imported import DEFAULT_STEP, Imported, Reader, undamped_builder
from steelviz.sources.robots.report import Kind, Notes
from steelviz.sources.robots.urdf import links
from steelviz.sources.robots.urdf.checks import check
from steelviz.sources.robots.urdf.document import Document
from steelviz.sources.robots.urdf.joints import mend_joints, start_within_limits
from steelviz.sources.robots.urdf.mesh_files import mesh_fault, readable_copies
from steelviz.sources.robots.urdf.meshes import localize_meshes
from steelviz_solver.option import suggest

_READ = ("link", "joint", "material")
_OF_JOINTS = ("origin", "parent", "child", "axis", "limit", "dynamics", "mimic")
_PARTS = (*_OF_JOINTS, "inertial", "visual", "collision")


def open_urdf(path: Path) -> Reader:
    document, notes = Document(path), Notes()
    check(document)
    meshes = localize_meshes(document, notes)
    mend_joints(document.root, notes)
    notes.add(
        Kind.GUESSED,
        f"URDF has no gravity or time step: they are 9.81 m/s² along -z, and {DEFAULT_STEP} s.",
    )
    return partial(_import, document, _standard_part(document.root, notes), meshes, notes)


def _standard_part(root: Element, notes: Notes) -> Element:
    """Return the standard elements, for the importer, and report the rest as lost.

    The robot's name is left out, or each label would start with it.
    """
    standard = Element("robot")
    for element in root:
        name = element.get("name") or element.get("reference") or element.tag
        if element.tag not in _READ:
            but = ", but for their mu1" if element.tag == "gazebo" else ""
            notes.add(Kind.LOST, f"<{element.tag}> elements{but}{_ending(element, _READ)}", name)
            continue
        kept = ElementTree.SubElement(standard, element.tag, element.attrib)
        for part in element:
            if element.tag == "material" or part.tag in _PARTS:
                kept.append(part)
            else:
                but = ", but for their lateral_friction" if part.tag == "contact" else ""
                notes.add(Kind.LOST, f"<{part.tag}> elements{but}{_ending(part, _PARTS)}", name)
    for element in standard.iter():
        element.attrib = {
            key: value for key, value in element.items() if value and not _is_namespaced(key)
        }
    for capsule in standard.iter("capsule"):  # Bullet and Drake say length, and Newton height
        capsule.set("height", capsule.get("length") or capsule.get("height", "0"))
    return standard


def _ending(unknown: Element, known: tuple[str, ...]) -> str:
    is_extension = unknown.tag in ("contact", "collision_checking", "calibration")
    return "." if is_extension else suggest(unknown.tag, known) or "."


def _text(standard: Element, copies: dict[Path, Path]) -> str:
    root = deepcopy(standard)
    for mesh in root.iterfind("link/*/geometry/mesh"):
        file = Path(mesh.attrib["filename"])
        mesh.set("filename", str(copies.get(file, file)))
    return ElementTree.tostring(root, encoding="unicode")


def _is_namespaced(name: str) -> bool:
    return ":" in name or name == "xmlns"


def _import(
    document: Document,
    standard: Element,
    meshes: dict[Path, Element],
    notes: Notes,
    free_base: bool,
) -> Imported:
    root, builder = document.root, undamped_builder()
    imported = Imported(
        builder=builder, notes=notes.copy(), title=root.get("name", ""), files=list(meshes)
    )
    with readable_copies(meshes) as copies, imported.notes.taking_warnings("Newton's importer"):
        try:
            builder.add_urdf(_text(standard, copies), floating=free_base)
        except Exception:
            _blame_a_mesh(document, meshes, copies)
            raise
    take_bounds(imported)
    start_within_limits(imported)
    links.settle_masses(root, imported)
    links.settle_friction(root, imported)
    links.settle_contacts(imported)
    if not free_base:
        text = "The base is fixed to the world. `free_base` lets it go."
        imported.notes.add(Kind.GUESSED, text, builder.body_label[0])
    return imported


def _blame_a_mesh(
    document: Document, meshes: dict[Path, Element], copies: dict[Path, Path]
) -> None:
    """Raise an error that names an unreadable mesh, which the importer's own does not."""
    for file, element in meshes.items():
        if cause := mesh_fault(copies.get(file, file)):
            raise document.fault(element, f"the mesh {str(file)!r} cannot be read: {cause}")
