"""Where MuJoCo departs from rigid bodies with Coulomb's friction, and how to lessen each."""

from typing import cast

from steelviz.sim.engines.engine import SOFT_CONTACTS, Approximation
from steelviz.sim.settings.options import Settings

_CONVERGED = {"iterations": 100, "ls_iterations": 50}


def approximations(settings: Settings) -> list[Approximation]:
    """Those that share a code are other means to the same end."""
    shortest = 2.0 * cast(float, settings["dt"])  # MuJoCo is unstable below two steps

    def stiff(kind: str, damping_ratio: int = 1) -> Settings:
        spring = f"{shortest:g} {damping_ratio}"
        return {f"{kind}:*:solref": spring, f"{kind}:*:solimp": "0.999 0.999"}

    sinks = "{}'s contacts are soft, so bodies sink in and give way."
    slips = "{}'s friction is soft, so a contact that should stick creeps."
    return [
        Approximation(SOFT_CONTACTS, sinks, stiff("shape"), needs="contacts"),
        # It stops a hit as hard, and pushes an overlap apart with no jolt.
        Approximation(SOFT_CONTACTS, sinks, stiff("shape", 4), needs="contacts"),
        Approximation("soft-friction", slips, {"noslip_iterations": 10}, needs="contacts"),
        Approximation(
            "soft-friction", slips, {"cone": "elliptic", "impratio": 100.0}, needs="contacts"
        ),
        Approximation(
            "friction-cone",
            "{}'s friction cone is a pyramid, with less friction along its diagonals.",
            {"cone": "elliptic"},
            needs="contacts",
        ),
        Approximation(
            "soft-limits",
            "{}'s joint limits, loops and mimics are soft.",
            stiff("joint"),
            needs="joints",
        ),
        Approximation(
            "integrator",
            f"{{}}'s integrator, {settings['integrator']}, takes drives, springs and dampers "
            "in another way.",
            {"integrator": "discrete"},
        ),
        Approximation(
            "iterations",
            f"{{}} stops at iterations={settings['iterations']}, before it has converged.",
            {name: max(cast(int, settings[name]), least) for name, least in _CONVERGED.items()},
        ),
    ]
