"""MuJoCo's own settings that are worth a trial against a kind of fault, the mildest first."""

from collections.abc import Mapping, Sequence

from steelviz.sim.settings.options import Settings

_STABLER: list[Settings] = [{"integrator": "implicitfast"}, {"integrator": "discrete"}]
_FIRMER_FRICTION: list[Settings] = [
    {"cone": "elliptic", "impratio": 10.0},
    {"cone": "elliptic", "impratio": 100.0},
    {"noslip_iterations": 5},
    {"cone": "elliptic", "impratio": 10.0, "noslip_iterations": 5},
]


def _stiffer(kind: str) -> list[Settings]:
    impedance = {f"{kind}:*:solimp": "0.99 0.999"}
    spring = {f"{kind}:*:solref": "0.005 1"}
    return [impedance, spring, {**impedance, **spring}]


REMEDIES: Mapping[str, Sequence[Settings]] = {
    **dict.fromkeys(("engine-reset", "blow-up", "energy-gain", "stiff-spring"), _STABLER),
    **dict.fromkeys(("creep", "grasp-slip", "foot-slip"), _FIRMER_FRICTION),
    **dict.fromkeys(("penetration", "fall-through"), _stiffer("shape")),
    **dict.fromkeys(("loop-open", "mimic-apart"), _stiffer("joint")),
    "tunnelling": [{"speculative": True}],
}
