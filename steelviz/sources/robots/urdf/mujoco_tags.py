"""Reads the <mujoco> element of a URDF: where its meshes are, bounds of masses, and options."""

from pathlib import Path, PurePosixPath

import numpy as np

from steelviz.sources.robots.imported import DEFAULT_STEP, Imported
from steelviz.sources.robots.masses import inertia_of, set_mass
from steelviz.sources.robots.report import Kind
from steelviz.sources.robots.urdf.document import Document

# Links are never fused, visuals have no mass, inertias are always mended, and angles are radians.
_OF_NO_EFFECT = ("fusestatic", "discardvisual", "balanceinertia", "angle", "autolimits")


class MujocoTags:
    def __init__(self, document: Document) -> None:
        self._document = document
        self._mujoco = document.find(document.root, "mujoco")
        self._compiler = document.find(self._mujoco, "compiler")
        for attribute in _OF_NO_EFFECT:
            document.get(self._compiler, attribute)
        folders = [document.get(self._compiler, name) for name in ("meshdir", "assetdir")]
        self._folder = document.path.resolve().parent / (folders[0] or folders[1]).replace(
            "\\", "/"
        )
        self._strips = document.truth(self._compiler, "strippath")

    def mesh_places(self, name: str) -> list[Path]:
        """Return where MuJoCo looks for a mesh. Its default for `strippath` has changed."""
        if self._compiler is None:
            return []
        whole, stripped = self._folder / name, self._folder / PurePosixPath(name).name
        return {True: [stripped], False: [whole], None: [whole, stripped]}[self._strips]

    def apply(self, imported: Imported) -> None:
        document, builder = self._document, imported.builder
        option = document.find(self._mujoco, "option")
        imported.dt = document.number(option, "timestep", DEFAULT_STEP)
        if document.get(option, "gravity"):
            builder.gravity = tuple(document.vector(option, "gravity", [0.0] * 3))
        else:
            text = "URDF has no gravity: it is 9.81 m/s² along -z."
            imported.notes.add(Kind.GUESSED, text)
        if not document.get(option, "timestep"):
            imported.notes.add(Kind.GUESSED, f"URDF has no time step: it is {DEFAULT_STEP} s.")
        self._bound_masses(imported)

    def _bound_masses(self, imported: Imported) -> None:
        builder = imported.builder
        least_mass, least_moment, total = (
            self._document.number(self._compiler, name)
            for name in ("boundmass", "boundinertia", "settotalmass")
        )
        if max(least_mass, least_moment, total) <= 0.0:
            return
        bodies = [body for body, name in enumerate(builder.body_label) if name != "world"]
        masses = np.maximum([builder.body_mass[body] for body in bodies], least_mass)
        scale = total / masses.sum() if total > 0.0 and masses.any() else 1.0
        for body, mass in zip(bodies, masses.tolist(), strict=True):
            moments, axes = np.linalg.eigh(inertia_of(builder, body))
            if scale != 1.0 or mass != builder.body_mass[body] or moments[0] < least_moment:
                inertia = axes * np.maximum(moments, least_moment) @ axes.T
                set_mass(builder, body, scale * mass, scale * inertia)
                text = "A mass or an inertia follows the bounds or the total in <compiler>."
                imported.notes.add(Kind.CHANGED, text, builder.body_label[body])
