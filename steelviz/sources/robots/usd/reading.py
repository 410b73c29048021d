"""Reads a stage's properties, and remembers which were read, so that the rest can be reported."""

import math
from collections import defaultdict
from collections.abc import Iterator
from numbers import Real
from typing import Any

from pxr import Sdf, Usd, UsdGeom, UsdPhysics

from steelviz.sources.robots.report import Kind, Notes
from steelviz_solver.attributes import ATTRIBUTES

DEGREE = math.pi / 180.0

# Of the solver's attributes that have a name in USD: the powers of a length, a mass and a degree.
_DIMENSIONS = {
    "rigid_body_max_linear_velocity": (1, 0, 0),
    "rigid_body_max_angular_velocity": (0, 0, 1),
    "rigid_body_max_depenetration_velocity": (1, 0, 0),
    "min_torsional_patch_radius": (1, 0, 0),
    "adhesion": (1, 1, 0),
}


def all_prims(top: Usd.Prim) -> Iterator[Usd.Prim]:
    """Yield a prim and all that are under it, those of instances too."""
    yield from Usd.PrimRange(top, Usd.TraverseInstanceProxies())


def schemas_of(prim: Usd.Prim) -> list[str]:
    """Return the applied schemas. USD's own list leaves out those that it has no plugin for."""
    listed = prim.GetMetadata("apiSchemas")
    return list(listed.GetAppliedItems()) if listed else []


def value_of(prim: Usd.Prim, name: str) -> Any:
    """Return an attribute's authored value, or None."""
    attribute = prim.GetAttribute(name)
    return attribute.Get() if attribute and attribute.HasAuthoredValue() else None


class Reading:
    """A stage with its units. Whatever is taken through this counts as read."""

    def __init__(self, stage: Usd.Stage, notes: Notes) -> None:
        self.stage, self.notes = stage, notes
        self.prims = list(all_prims(stage.GetPseudoRoot()))[1:]
        self.metres, self.kilograms = _units(stage, notes)
        self.labels: dict[str, str] = {}  # of the model's parts, by their paths
        self._read: dict[Sdf.Path, set[str]] = defaultdict(set)
        schemas = {schema for prim in self.prims for schema in schemas_of(prim)}
        self.is_for_mujoco = any(schema.startswith("Mjc") for schema in schemas)
        self.is_for_physx = any(schema.startswith("Physx") for schema in schemas)
        self.has_articulations = "PhysicsArticulationRootAPI" in schemas
        self.scene = next((prim for prim in self.prims if prim.IsA(UsdPhysics.Scene)), None)

    def name(self, prim: Usd.Prim) -> str:
        return self.labels.get(str(prim.GetPath())) or str(prim.GetName())

    def note(self, kind: Kind, text: str, prim: Usd.Prim) -> None:
        self.notes.add(kind, text, self.name(prim))

    def accept(self, prim: Usd.Prim, *names: str) -> None:
        """Count these properties, applied schemas or types as read."""
        self._read[prim.GetPath()].update(names)

    def accept_all(self, prim: Usd.Prim) -> None:
        self.accept(prim, prim.GetTypeName(), *schemas_of(prim), *prim.GetAuthoredPropertyNames())

    def read_on(self, prim: Usd.Prim) -> set[str]:
        return self._read.get(prim.GetPath(), set())

    def has(self, prim: Usd.Prim, schema: str) -> bool:
        self.accept(prim, schema)
        return schema in schemas_of(prim)

    def get(self, prim: Usd.Prim | None, *names: str, default: Any = None) -> Any:
        """Return the first of these attributes that is authored. It overrules the others."""
        if prim is None:
            return default
        self.accept(prim, *names)
        values = (value_of(prim, name) for name in names)
        return next((value for value in values if value is not None), default)

    def optional(self, prim: Usd.Prim | None, *names: str, unit: float = 1.0) -> float | None:
        """Return a number times its unit, or None if it is not authored."""
        value = self.get(prim, *names)
        if prim is None or value is None:
            return None
        if not isinstance(value, Real) or math.isnan(value):
            name = next(name for name in names if value_of(prim, name) is not None)
            raise ValueError(f"{name} of {prim.GetPath()} is not a number")
        return float(value) * unit

    def number(
        self, prim: Usd.Prim | None, *names: str, unit: float = 1.0, default: float = 0.0
    ) -> float:
        value = self.optional(prim, *names, unit=unit)
        return default if value is None else value

    def numbers(self, prim: Usd.Prim, name: str, default: tuple[float, ...]) -> list[float]:
        """Return an array, with its missing end taken from `default`."""
        try:
            given = [float(value) for value in self.get(prim, name, default=())]
        except (TypeError, ValueError):
            given = [math.nan]
        if not all(map(math.isfinite, given)):
            raise ValueError(f"{name} of {prim.GetPath()} is not a list of finite numbers")
        return [*given, *default[len(given) :]]

    def targets(self, prim: Usd.Prim, name: str) -> list[Sdf.Path]:
        self.accept(prim, name)
        relationship = prim.GetRelationship(name)
        return list(relationship.GetTargets()) if relationship else []

    def mujoco_range(
        self, prim: Usd.Prim, name: str, switch: str, unit: float = 1.0
    ) -> tuple[float, float]:
        """Return a range of MuJoCo's, which by default holds if it is not empty."""
        low, high = (self.number(prim, f"mjc:{name}:{end}", unit=unit) for end in ("min", "max"))
        limited = self.get(prim, f"mjc:{switch}", default="auto")
        holds = low < high if limited == "auto" else limited in ("true", True)
        return (low, high) if holds else (-math.inf, math.inf)

    def steel_attributes(self, prim: Usd.Prim, owner: str) -> dict[str, Any]:
        """Return the solver's attributes of a "body", "shape" or "joint", in SI units."""
        found: dict[str, Any] = {}
        for attribute in ATTRIBUTES:
            if attribute.usd_name and attribute.owner == owner:
                length, mass, degree = _DIMENSIONS.get(attribute.name, (0, 0, 0))
                unit = self.metres**length * self.kilograms**mass * DEGREE**degree
                if (value := self.optional(prim, attribute.usd_name, unit=unit)) is not None:
                    kind: Any = type(attribute.default)
                    found[f"steel:{attribute.name}"] = kind(value)
        return found


def _units(stage: Usd.Stage, notes: Notes) -> tuple[float, float]:
    metres, kilograms = 1.0, UsdPhysics.GetStageKilogramsPerUnit(stage)
    if UsdGeom.StageHasAuthoredMetersPerUnit(stage):
        metres = UsdGeom.GetStageMetersPerUnit(stage)
    else:
        notes.add(Kind.GUESSED, "The stage has no metersPerUnit, so its lengths count as metres.")
    if not (0.0 < metres < math.inf and 0.0 < kilograms < math.inf):
        raise ValueError("metersPerUnit and kilogramsPerUnit must be above zero")
    if (metres, kilograms) != (1.0, 1.0):
        notes.add(Kind.CHANGED, f"Units of {metres:g} m and {kilograms:g} kg became SI units.")
    if UsdGeom.GetStageUpAxis(stage) != UsdGeom.Tokens.z:
        notes.add(Kind.CHANGED, "The stage was turned, with its gravity, so that its up is z.")
    return metres, kilograms
