"""Arranges a stage's joints as trees. USD allows any graph, and Newton's importer does not."""

from dataclasses import dataclass

from pxr import Gf, Usd, UsdPhysics

from steelviz.sources.robots.report import Kind, Notes
from steelviz_solver.option import suggest

TAGS = "/steelviz_tags/"  # where the bodies are that `_tag` adds

_WORLD = ""
_HALF_TURNS = {"X": (0, 0, 1, 0), "Y": (0, 0, 0, 1), "Z": (0, 1, 0, 0)}  # each reverses that axis


@dataclass(frozen=True, eq=False)
class _Edge:
    joint: UsdPhysics.Joint
    ends: tuple[str, str]  # the paths of its bodies


def arrange_trees(stage: Usd.Stage, notes: Notes) -> bool:
    """Arrange the joints as trees, and return whether the bases can be freed.

    They can if only fixed joints hold the trees to the world.
    """
    joints = [UsdPhysics.Joint(prim) for prim in stage.Traverse() if prim.IsA(UsdPhysics.Joint)]
    _question_lost_bodies(stage, joints, notes)
    edges = [
        _Edge(joint, (body_of(stage, joint.GetBody0Rel()), body_of(stage, joint.GetBody1Rel())))
        for joint in joints
        if joint.GetJointEnabledAttr().Get() and not joint.GetExcludeFromArticulationAttr().Get()
    ]
    children = {edge.ends[1] for edge in edges}
    bodies = dict.fromkeys(end for edge in edges for end in edge.ends)
    reached: set[str] = set()
    is_bolted = True
    for root in (_WORLD, *sorted(bodies, key=lambda body: body in children)):
        if root in reached:
            continue
        reached.add(root)
        tree = _grow(edges, reached)
        bases = [edge.joint.GetPrim() for edge in tree if _WORLD in edge.ends]
        is_bolted &= all(base.IsA(UsdPhysics.FixedJoint) for base in bases)
        for base, members in _branches(tree):
            top = stage.GetPrimAtPath(root) if root else base.joint.GetPrim()
            prims = [stage.GetPrimAtPath(member) for member in members]
            if len(prims) == 1:
                _tag(prims[0])
            if not any(map(_is_articulated, (top, *prims))):
                UsdPhysics.ArticulationRootAPI.Apply(top)
                text = "Jointed bodies with no articulation root became an articulation."
                notes.add(Kind.CHANGED, text, *(prim.GetName() for prim in prims))
    return is_bolted


def _question_lost_bodies(stage: Usd.Stage, joints: list[UsdPhysics.Joint], notes: Notes) -> None:
    for joint in joints:
        for target in (*joint.GetBody0Rel().GetTargets(), *joint.GetBody1Rel().GetTargets()):
            if not stage.GetPrimAtPath(target):
                hint = suggest(str(target), (str(prim.GetPath()) for prim in stage.Traverse()))
                text = f"A joint names {target}, which is not there, so it holds to the world"
                notes.add(Kind.QUESTIONED, text + (hint or "."), joint.GetPrim().GetName())


def _grow(edges: list[_Edge], reached: set[str]) -> list[_Edge]:
    """Take from `edges` all that connect with `reached`, and return those that form a tree.

    Edges that point outward come first. One that points inward is reversed, and one that closes a
    loop is excluded from the articulation.
    """
    tree = []
    while touching := [edge for edge in edges if reached.intersection(edge.ends)]:
        edge = min(touching, key=lambda edge: edge.ends[0] not in reached)
        edges.remove(edge)
        if reached.issuperset(edge.ends):
            edge.joint.CreateExcludeFromArticulationAttr(True)
            continue
        if edge.ends[0] not in reached and edge.ends[1] != _WORLD:
            _reverse(edge.joint)
        reached.update(edge.ends)
        tree.append(edge)
    return tree


def _branches(tree: list[_Edge]) -> list[tuple[_Edge, list[str]]]:
    """Split a tree at the world, and return each part's first edge and its bodies."""
    branches: list[tuple[_Edge, list[str]]] = []
    for edge in tree:
        ends = [end for end in edge.ends if end != _WORLD]
        members = next((bodies for _, bodies in branches if set(ends) & set(bodies)), None)
        if members is None:
            branches.append((edge, ends))
        else:
            members += (end for end in ends if end not in members)
    return branches


def _tag(body: Usd.Prim) -> None:
    """Weld a dummy body to a lone one, since USD makes no articulation of a single body."""
    stage = body.GetStage()
    count = len(stage.DefinePrim(TAGS[:-1]).GetChildren())
    tag = stage.DefinePrim(f"{TAGS}tag_{count}", "Xform")
    UsdPhysics.RigidBodyAPI.Apply(tag)
    mass = UsdPhysics.MassAPI.Apply(tag)  # or the importer warns; it is taken away afterwards
    mass.CreateMassAttr(1.0)
    mass.CreateDiagonalInertiaAttr(Gf.Vec3f(1.0))
    weld = UsdPhysics.FixedJoint.Define(stage, f"{TAGS}weld_{count}")
    weld.CreateBody0Rel().SetTargets([body.GetPath()])
    weld.CreateBody1Rel().SetTargets([tag.GetPath()])


def body_of(stage: Usd.Stage, relationship: Usd.Relationship) -> str:
    for target in relationship.GetTargets()[:1]:
        prim = stage.GetPrimAtPath(target)
        while prim and not prim.HasAPI(UsdPhysics.RigidBodyAPI):
            prim = prim.GetParent()
        if prim:
            return str(prim.GetPath())
    return _WORLD


def _is_articulated(prim: Usd.Prim) -> bool:
    while prim and not prim.HasAPI(UsdPhysics.ArticulationRootAPI):
        prim = prim.GetParent()
    return bool(prim)


def _reverse(joint: UsdPhysics.Joint) -> None:
    """Swap a joint's bodies, and turn its axis round, so that its coordinate keeps its sign."""
    prim = joint.GetPrim()
    has_one_axis = prim.IsA(UsdPhysics.RevoluteJoint) or prim.IsA(UsdPhysics.PrismaticJoint)
    if not (has_one_axis or prim.IsA(UsdPhysics.FixedJoint) or prim.IsA(UsdPhysics.SphericalJoint)):
        return  # the importer refuses it by name
    turn = Gf.Quatf(*_HALF_TURNS[prim.GetAttribute("physics:axis").Get()] if has_one_axis else (1,))
    bodies = joint.GetBody0Rel(), joint.GetBody1Rel()
    places = joint.GetLocalPos0Attr(), joint.GetLocalPos1Attr()
    turns = joint.GetLocalRot0Attr(), joint.GetLocalRot1Attr()
    sides = [(bodies[k].GetTargets(), places[k].Get(), turns[k].Get() * turn) for k in (1, 0)]
    for k, (targets, place, rotation) in enumerate(sides):
        bodies[k].SetTargets(targets)
        places[k].Set(place)
        turns[k].Set(rotation)
