"""The bodies and shapes of a stage, which Newton's importer reads. It is not shown the joints."""

from dataclasses import dataclass

import newton
import numpy as np
from numpy.typing import NDArray
from pxr import Gf, Sdf, Usd, UsdGeom, UsdPhysics
from scipy.spatial.transform import Rotation

from steelviz.sim.state.placement import Pose
from steelviz.sources.robots.imported import empty_builder
from steelviz.sources.robots.report import Kind, Notes
from steelviz.sources.robots.skeleton import WORLD
from steelviz.sources.robots.usd.preparing import editable
from steelviz.sources.robots.usd.reading import Reading, all_prims, schemas_of, value_of

STATIC = ""  # in place of a body's path
APPROXIMATION = "physics:approximation"

_Y_TO_Z = Pose(np.zeros(3), Rotation.from_euler("x", 90.0, degrees=True))
_ROOTS = ("PhysicsArticulationRootAPI", "NewtonArticulationRootAPI")
_NOT_SOLID = ("Newton", "Mjc", "Points", "TetMesh", "BasisCurves")
_NEWTONS_APPROXIMATIONS = (None, "none", "convexHull", "boundingSphere", "boundingCube")
# What Newton's importer reads of each kind of prim.
_OF_MASSES = """PhysicsMassAPI NewtonMassAPI physics:mass physics:density physics:centerOfMass
    physics:diagonalInertia physics:principalAxes PhysicsFilteredPairsAPI physics:filteredPairs
    physics:simulationOwner""".split()  # noqa: SIM905
_OF_BODIES = """PhysicsRigidBodyAPI physics:rigidBodyEnabled physics:kinematicEnabled
    physics:velocity physics:angularVelocity newton:inertia""".split()  # noqa: SIM905
_OF_COLLIDERS = """PhysicsCollisionAPI PhysicsMeshCollisionAPI NewtonCollisionAPI MjcCollisionAPI
    NewtonMeshCollisionAPI MjcMeshCollisionAPI PhysxCollisionAPI PhysxConvexHullCollisionAPI
    physics:collisionEnabled newton:contactMargin physxCollision:restOffset mjc:margin mjc:condim
    newton:maxHullVertices physxConvexHullCollision:hullVertexLimit mjc:maxhullvert
    newton:massModel newton:shellThickness mjc:shellinertia""".split()  # noqa: SIM905
_OF_MATERIALS = """PhysicsMaterialAPI NewtonMaterialAPI MjcMaterialAPI physics:density
    newton:torsionalFriction newton:rollingFriction mjc:torsionalfriction
    mjc:rollingfriction""".split()  # noqa: SIM905
_OF_GROUPS = """PhysicsCollisionGroup physics:filteredGroups physics:invertFilteredGroups
    physics:mergeGroup""".split()  # noqa: SIM905


def geometry_stage(stage: Usd.Stage) -> Usd.Stage:
    """Return a view of a stage without what we read ourselves. Instances may become plain prims."""
    changed = [
        prim.GetPath()
        for prim in all_prims(stage.GetPseudoRoot())
        if _is_hidden(prim) or _is_approximated_by_us(prim) or set(_ROOTS) & {*schemas_of(prim)}
    ]
    for path in changed:
        editable(stage, path)
    view = Usd.Stage.Open(stage.GetRootLayer(), Sdf.Layer.CreateAnonymous())
    view.SetEditTarget(view.GetSessionLayer())
    for path in changed:
        prim = view.GetPrimAtPath(path)
        for schema in _ROOTS:
            prim.RemoveAppliedSchema(schema)
        if _is_approximated_by_us(prim):
            prim.GetAttribute(APPROXIMATION).Set("none")
        if _is_hidden(prim):
            prim.SetTypeName("Scope")
    return view


def _is_hidden(prim: Usd.Prim) -> bool:
    is_soft = prim.IsA(UsdGeom.Gprim) and any("Deformable" in name for name in schemas_of(prim))
    is_ours = prim.IsA(UsdPhysics.Joint) or prim.IsA(UsdPhysics.Scene)
    return bool(is_soft or is_ours or prim.GetTypeName().startswith(_NOT_SOLID))


def _is_approximated_by_us(prim: Usd.Prim) -> bool:
    return value_of(prim, APPROXIMATION) not in _NEWTONS_APPROXIMATIONS


@dataclass(frozen=True)
class Body:
    prim: Usd.Prim
    index: int  # in `Solids.builder`
    pose: Pose
    velocity: NDArray[np.float64]  # of its centre of mass, then its spin, in the world's axes
    is_kinematic: bool


class Solids:
    """`builder` has the stage's units. All else here is in SI units, with z up."""

    def __init__(self, reading: Reading, view: Usd.Stage) -> None:
        self._reading, self._frames = reading, UsdGeom.XformCache()
        self.upright = _Y_TO_Z if UsdGeom.GetStageUpAxis(reading.stage) == "Y" else WORLD
        self.builder = empty_builder()
        self.builder.default_shape_cfg.density *= reading.metres**3 / reading.kilograms
        usd, found = newton.usd, Notes()
        resolvers = [usd.SchemaResolverNewton(), usd.SchemaResolverPhysx(), usd.SchemaResolverMjc()]
        with found.taking_warnings("Newton's importer"):
            result = self.builder.add_usd(
                view, load_sites=False, load_cameras=False, schema_resolvers=resolvers
            )
        for note in found.report():
            if "non-unit" not in note.text:
                reading.notes.add(Kind.QUESTIONED, note.text)
        self.shapes: dict[str, int] = result["path_shape_map"]
        self.bodies: dict[str, Body] = {}
        for prim in reading.prims:
            path = str(prim.GetPath())
            if path in result["path_body_map"]:
                self.bodies[path] = self._body(prim, result["path_body_map"][path])
            self._accept(prim, path)

    def _accept(self, prim: Usd.Prim, path: str) -> None:
        if prim.HasAPI(UsdPhysics.RigidBodyAPI):
            self._reading.accept(prim, *_OF_BODIES, *_OF_MASSES)
        if prim.HasAPI(UsdPhysics.CollisionAPI) and path in self.shapes:
            self._reading.accept(prim, *_OF_COLLIDERS, *_OF_MASSES)
        if prim.HasAPI(UsdPhysics.MaterialAPI):
            self._reading.accept(prim, *_OF_MATERIALS)
        if prim.IsA(UsdPhysics.CollisionGroup):
            self._reading.accept(prim, *_OF_GROUPS)

    def _body(self, prim: Usd.Prim, index: int) -> Body:
        numbers = np.array([*self.builder.body_q[index], *self.builder.body_qd[index]], float)
        if not np.isfinite(numbers).all():
            raise ValueError(f"the pose or velocity of {prim.GetPath()} is not a number")
        position = self.world_frame(prim).position  # in double precision
        velocity = numbers[7:] * np.repeat([self._reading.metres, 1.0], 3)
        is_kinematic = bool(self.builder.body_flags[index] & newton.BodyFlags.KINEMATIC)
        pose = Pose(position, Rotation.from_quat(numbers[3:7]))
        return Body(prim, index, pose, velocity, is_kinematic)

    def body_of(self, prim: Usd.Prim | None) -> str:
        """Return the path of the body that a prim moves with. A disabled body is static."""
        while prim and str(prim.GetPath()) not in self.bodies:
            prim = prim.GetParent()
        return str(prim.GetPath()) if prim else STATIC

    def pose(self, body: str) -> Pose:
        return self.bodies[body].pose if body else WORLD

    def world_frame(self, prim: Usd.Prim | None, local: Gf.Matrix4d | None = None) -> Pose:
        """Return where a prim starts, or a frame on it. The prim's scale moves that frame."""
        local = Gf.Matrix4d(1.0) if local is None else local
        frame = self._frames.GetLocalToWorldTransform(prim) if prim else Gf.Matrix4d(1.0)
        place = np.array(frame.Transform(local.ExtractTranslation())) * self._reading.metres
        turn = (local * frame.RemoveScaleShear()).ExtractRotationQuat()
        return self.upright * Pose.of([*place, *turn.GetImaginary(), turn.GetReal()])

    def anchor(self, prim: Usd.Prim | None, local: Gf.Matrix4d | None = None) -> tuple[str, Pose]:
        """Return the body of a prim, and where the prim or a frame on it lies on that body."""
        body = self.body_of(prim)
        return body, self.pose(body).inverse() * self.world_frame(prim, local)
