"""Makes tendons of the prims of type MjcTendon."""

import warnings
from operator import attrgetter
from typing import Any

import newton
import numpy as np
import warp as wp
from pxr import Usd, UsdGeom

from steelviz.sim.state.placement import Pose
from steelviz.sources.robots.imported import Imported
from steelviz.sources.robots.report import Kind
from steelviz.sources.robots.skeleton import start_poses
from steelviz.sources.robots.usd.axes import units_of
from steelviz.sources.robots.usd.building import Places, set_attribute
from steelviz.sources.robots.usd.reading import Reading, schemas_of
from steelviz.sources.robots.usd.softness import read_softness
from steelviz.sources.robots.usd.solids import Solids
from steelviz_solver.softness import SoftnessVector
from steelviz_solver.tendons.building import Element, JointTerm, Pulley, Site, Wrap, add_tendon
from steelviz_solver.tendons.meter import meter_of

_SITES = {"MjcSiteAPI", "NewtonSiteAPI"}


def add_tendons(reading: Reading, solids: Solids, imported: Imported, places: Places) -> None:
    builder, unmeasured = imported.builder, []
    for prim in reading.prims:
        if prim.GetTypeName() != "MjcTendon":
            continue
        reading.accept(prim, "MjcTendon")
        is_fixed = reading.get(prim, "mjc:type", default="spatial") == "fixed"
        path = _terms(reading, prim, places) if is_fixed else _route(reading, prim, solids, places)
        if not path:
            text = "A tendon whose path is not of slides and hinges, or of sites, spheres and "
            reading.note(Kind.LOST, f"{text}cylinders.", prim)
            reading.accept_all(prim)
            continue
        values = _values(reading, prim)
        rests = [
            reading.metres * each for each in reading.numbers(prim, "mjc:springlength", (-1.0,))
        ]
        is_automatic = all(rest == -reading.metres for rest in rests)
        if is_automatic:
            terms = [each for each in path if isinstance(each, JointTerm)]
            rests = [
                sum(t.coefficient * places.axes[t.dof].passive.get("rest_q", 0.0) for t in terms)
            ]
        values |= {"rest_lower": rests[0], "rest_upper": max(rests)}
        tendon = add_tendon(builder, path, reading.name(prim), **values)
        places.tendon[prim.GetPath()] = tendon
        newtons = reading.kilograms * reading.metres
        bounds = reading.mujoco_range(prim, "actuatorfrcrange", "actuatorfrclimited", newtons)
        if np.isfinite(bounds).all():
            imported.tendon_force_ranges[tendon] = bounds
        if is_automatic and not is_fixed and values["stiffness"]:
            unmeasured.append(tendon)
    lengths = _start_lengths(builder) if unmeasured else []
    for tendon in unmeasured:
        for end in ("lower", "upper"):
            set_attribute(builder, f"steel:tendon_rest_{end}", tendon, lengths[tendon])


def _values(reading: Reading, prim: Usd.Prim) -> dict[str, Any]:
    metres, kilograms = reading.metres, reading.kilograms
    lower, upper = reading.mujoco_range(prim, "range", "limited", metres)
    values: dict[str, Any] = {
        "limit_lower": lower,
        "limit_upper": upper,
        "limit_margin": reading.number(prim, "mjc:margin", unit=metres),
        "friction": reading.number(prim, "mjc:frictionloss", unit=kilograms * metres),
        "width": reading.number(prim, "mjc:width", unit=metres, default=0.003),
        "color": wp.vec4(*reading.numbers(prim, "mjc:rgba", (0.5, 0.5, 0.5, 1.0))[:4]),
    }
    for name in ("stiffness", "damping", "armature"):
        values[name] = reading.number(prim, f"mjc:{name}", unit=kilograms)
    if (softness := read_softness(reading, prim, "limit", metres)).is_softer_than_default():
        values["limit_softness"] = SoftnessVector(*softness)
    return values


def _in_order(reading: Reading, prim: Usd.Prim, name: str) -> list[Usd.Prim | None]:
    """Return a relationship's targets by its indices, which can repeat one. -1 gives None."""
    targets = [reading.stage.GetPrimAtPath(path) or None for path in reading.targets(prim, name)]
    indices = reading.numbers(prim, f"{name}:indices", ()) or range(len(targets))
    return [targets[int(index)] if 0 <= index < len(targets) else None for index in indices]


def _terms(reading: Reading, prim: Usd.Prim, places: Places) -> list[Element]:
    joints = _in_order(reading, prim, "mjc:path")
    coefficients = reading.numbers(prim, "mjc:path:coef", (1.0,) * len(joints))
    terms: list[Element] = []
    for joint, coefficient in zip(joints, coefficients, strict=False):
        if joint is None or (dof := places.dof_of(joint.GetPath())) is None:
            return []
        natural = units_of(reading, places.axes[dof].slides)[1]
        terms.append(JointTerm(dof, coefficient * reading.metres / natural))
    return terms


def _route(reading: Reading, prim: Usd.Prim, solids: Solids, places: Places) -> list[Element]:
    guides, sides = (_in_order(reading, prim, f"mjc:{name}") for name in ("path", "sideSites"))
    branches = reading.numbers(prim, "mjc:path:segments", (0.0,) * len(guides))
    divisors = dict(enumerate(reading.numbers(prim, "mjc:path:divisors", ())))

    def site(marker: Usd.Prim) -> Site:
        body, pose = solids.anchor(marker)
        return Site(places.body[body], pose.position.tolist())

    path: list[Element] = []
    for index, guide in enumerate(guides):
        divisor = divisors.get(int(branches[index]), 1.0)
        if branches[index] != branches[index - 1] if index else divisor != 1.0:
            path.append(Pulley(divisor))
        if guide and _SITES.intersection(schemas_of(guide)):
            path.append(site(guide))
        elif guide and (guide.IsA(UsdGeom.Sphere) or guide.IsA(UsdGeom.Cylinder)):
            shape, read = solids.shapes.get(str(guide.GetPath())), solids.builder
            if shape is None:
                return []
            pose = Pose.of(read.shape_transform[shape])
            side = sides[index] if index < len(sides) else None
            wrap = Wrap(
                body=places.body[solids.body_of(guide)],
                pose=Pose(pose.position * reading.metres, pose.rotation).numbers().tolist(),
                radius=read.shape_scale[shape][0] * reading.metres,
                is_cylinder=guide.IsA(UsdGeom.Cylinder),
                side=site(side) if side else None,
            )
            path.append(wrap)
        else:
            return []
    return path if len(path) > 1 else []


def _start_lengths(builder: newton.ModelBuilder) -> list[float]:
    with warnings.catch_warnings(action="ignore"):  # at masses, which are mended later
        model = builder.finalize(device="cpu")
    poses = np.array([pose.numbers() for pose in start_poses(builder)[:-1]], np.float32)

    def read(name: str) -> Any:
        return poses if name == "body_q" else attrgetter(name)(model).numpy()

    lengths: list[float] = meter_of(model).lengths(read).tolist()
    return lengths
