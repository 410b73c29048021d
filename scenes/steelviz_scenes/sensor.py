"""A sensor, as plain data. It names parts by their labels, so it fits every copy of a model."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Site:
    """A frame that is fixed to a body. For a touch or a contact sensor it has a volume too."""

    body: str | None  # None for the world
    pose: tuple[float, ...] = (0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 1.0)  # x, y, z, qx, qy, qz, qw
    shape: str = "sphere"  # or "capsule", "ellipsoid", "cylinder" or "box"
    size: tuple[float, ...] = (0.0, 0.0, 0.0)  # m, as Newton's `shape_scale`


@dataclass(frozen=True)
class Parts:
    """Some bodies and shapes. A body of None stands for the static shapes."""

    bodies: tuple[str | None, ...] = ()
    shapes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Sensor:
    """`kind` is the name of MJCF's element, whose meaning it has. A kind reads only some fields."""

    name: str
    kind: str
    site: Site | None = None
    reference: Site | None = None  # a frame sensor measures against this, if not the world
    joints: tuple[tuple[str, float], ...] = ()  # each with its weight in a sum
    parts: Parts | None = None  # a subtree; or one side of a contact, where None is anything
    others: Parts | None = None  # the contact's other side
    data: tuple[str, ...] = ("found",)  # what a contact sensor tells of each contact
    count: int = 1  # of how many contacts
    reduce: str = "none"  # or "mindist", "maxforce" or "netforce"
    cutoff: float = 0.0  # if positive, no value is larger in size
    tendon: str | None = None
    gear: float = 1.0  # a length or a speed of the tendon counts times this, and a force over it
