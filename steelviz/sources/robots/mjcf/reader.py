"""Builds Newton's model from MuJoCo's compiled one.

Newton's own MJCF importer reads the XML anew, and merges the joints of a body. The compiled
arrays hold just what MuJoCo simulates, at full precision, so they are the source here.
"""

from dataclasses import replace
from functools import partial
from pathlib import Path

from steelviz.sim.model.mjcf_file import MjcfFile
from steelviz.sources.robots.imported import Imported, Reader, undamped_builder
from steelviz.sources.robots.mjcf.actuators import add_actuators
from steelviz.sources.robots.mjcf.compiled import (
    Compiled,
    compile_file,
    is_on,
    names_of,
    recompiler,
)
from steelviz.sources.robots.mjcf.equalities import add_equalities
from steelviz.sources.robots.mjcf.fluid import add_fluid
from steelviz.sources.robots.mjcf.geoms import add_geoms
from steelviz.sources.robots.mjcf.joint_forces import note_shifted_armatures
from steelviz.sources.robots.mjcf.pairs import friction_combine, restitution
from steelviz.sources.robots.mjcf.sensors import add_sensors
from steelviz.sources.robots.mjcf.softness import add_softness
from steelviz.sources.robots.mjcf.states import keyframes
from steelviz.sources.robots.mjcf.survey import MjcfSurvey
from steelviz.sources.robots.mjcf.tendons import add_tendons
from steelviz.sources.robots.mjcf.tree import Places, add_tree
from steelviz.sources.robots.mjcf.unread import WatchedModel, note_unread
from steelviz.sources.robots.report import Kind, Notes
from steelviz.sources.robots.skeleton import pair_values

_UNTITLED = "MuJoCo Model"
_SLOWEST_BOUNCE = 0.05  # m/s


def open_mjcf(path: Path) -> Reader:
    survey, notes = MjcfSurvey(path), Notes()
    model = compile_file(path, survey, notes)
    return partial(_translate, MjcfFile(model, recompiler(path, survey)), survey.files, notes)


def _translate(file: MjcfFile, files: list[Path], notes: Notes, free_base: bool) -> Imported:
    model: Compiled = WatchedModel(file.model)
    title = model.names.partition(b"\0")[0].decode(errors="replace")
    imported = Imported(
        builder=undamped_builder(),
        notes=notes.copy(),
        title="" if title == _UNTITLED else title,
        files=files,
        dt=float(model.opt.timestep),
        settings={"friction_combine": friction_combine(model)},
    )
    imported.builder.gravity = tuple((model.opt.gravity * is_on(model, "gravity")).tolist())
    places = Places()
    for root in sorted(set(model.body_rootid[1:].tolist())):
        add_tree(model, imported, places, root, free_base)
    add_geoms(model, imported, places)
    builder = imported.builder
    # MuJoCo's springs bounce at any speed.
    if any(builder.shape_material_restitution) or any(pair_values(builder, "restitution")):
        imported.settings["restitution_velocity_threshold"] = _SLOWEST_BOUNCE
        imported.notes.add_if_any(
            Kind.GUESSED,
            "An underdamped solref became a coefficient of restitution. Bodies that already touch "
            "take a hit as one, and do not pass it along.",
            names_of(model, "geom", [restitution(solref) for solref in model.geom_solref]),
        )
    add_tendons(model, imported, places)
    add_fluid(model, imported, places)
    note_shifted_armatures(model, imported.notes)
    add_equalities(model, imported, places)
    add_softness(model, imported, places)
    actuators = add_actuators(model, imported, places)
    add_sensors(model, imported, places, actuators)
    imported.keyframes = keyframes(model, imported.builder, places, actuators)
    for index, own in actuators.items():
        imported.actuators[index] = replace(imported.actuators[index], file_index=own)
    imported.mjcf = replace(
        file,
        keyframes={key.name: index for index, key in enumerate(imported.keyframes)},
        activations=[(e, *at) for e, own in places.activations.items() for at in own.items()],
    )
    note_unread(file.model, model.read, imported.notes)
    return imported
