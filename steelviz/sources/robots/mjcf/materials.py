"""Carries over the materials of geoms, with their textures laid on as MuJoCo's viewer lays them."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cache
from pathlib import Path, PureWindowsPath
from typing import Any

import mujoco
import numpy as np
from mujoco import mjtGeom, mjtTexture, mjtTextureRole

from steelviz.formats.files import read_whole
from steelviz.sim.data.materials import Material, Texture, TextureMapping
from steelviz.sim.data.textures import open_image, texture_of
from steelviz.sources.robots.report import Notes
from steelviz.sources.robots.textures import note_texture

_ROLES = [int(mjtTextureRole.mjTEXROLE_RGB), int(mjtTextureRole.mjTEXROLE_RGBA)]
_MESHES = (mjtGeom.mjGEOM_MESH, mjtGeom.mjGEOM_SDF)


class Materials:
    """Geoms that look alike share one material."""

    def __init__(self, model: mujoco.MjModel) -> None:
        self._model = model
        self._texture, self._material = cache(self._make_texture), cache(self._make_material)

    def of(self, geom: int) -> Material | None:
        model = self._model
        if (material := int(model.geom_matid[geom])) < 0:
            return None
        if model.mat_texid[material, _ROLES].max() < 0:
            return self._material(material, None, -1, ())
        kind, size = mjtGeom(model.geom_type[geom]), tuple(model.geom_size[geom].tolist())
        return self._material(material, kind, int(model.geom_dataid[geom]), size)

    def _make_texture(self, index: int) -> Texture:
        model = self._model
        rows, columns = int(model.tex_height[index]), int(model.tex_width[index])
        data = model.tex_data[model.tex_adr[index] :][: rows * columns * model.tex_nchannel[index]]
        has_six = model.tex_type[index] != mjtTexture.mjTEXTURE_2D and rows == 6 * columns
        return texture_of(
            data.reshape((6, columns, columns, -1) if has_six else (1, rows, columns, -1))
        )

    def _make_material(
        self, index: int, kind: Any, mesh: int, sizes: tuple[float, ...]
    ) -> Material:
        model = self._model
        plain = Material(
            specular=float(np.clip(model.mat_specular[index], 0.0, 1.0)),
            shininess=float(np.clip(model.mat_shininess[index], 0.0, 1.0)),
            emission=float(np.clip(model.mat_emission[index], 0.0, 1.0)),
        )
        if kind is None:
            return plain
        texture = next(each for each in model.mat_texid[index, _ROLES].tolist() if each >= 0)
        plain = replace(plain, texture=self._texture(texture))
        size, is_uniform = _half_sizes(kind, sizes), bool(model.mat_texuniform[index])
        has_corners = kind in _MESHES and model.mesh_texcoordadr[mesh] >= 0
        is_flat = model.tex_type[texture] == mjtTexture.mjTEXTURE_2D
        if not (is_flat or has_corners or kind == mjtGeom.mjGEOM_PLANE):
            x, y, z = size.tolist() if is_uniform else (1.0, 1.0, 1.0)
            return replace(plain, mapping=TextureMapping.CUBE, repeat=(x, y, z))

        repeat = np.where(model.mat_texrepeat[index] > 0.0, model.mat_texrepeat[index], 1.0)
        repeat = repeat * (size[:2] if is_uniform else 1.0)
        if has_corners:
            faces = model.mesh_facetexcoord[model.mesh_faceadr[mesh] :][: model.mesh_facenum[mesh]]
            corners = np.nan_to_num(model.mesh_texcoord[model.mesh_texcoordadr[mesh] + faces])
            plain = replace(plain, mapping=TextureMapping.CORNERS, corners=corners)
        elif kind in (*_MESHES, mjtGeom.mjGEOM_HFIELD, mjtGeom.mjGEOM_PLANE):
            has_edges = kind == mjtGeom.mjGEOM_PLANE and min(sizes[:2]) > 0.0
            u, v = (repeat / 2.0).tolist() if has_edges else (0.5, 0.5)
            plain = replace(plain, mapping=TextureMapping.PLANAR, shift=(u, v))
            repeat = repeat / (2.0 * size[:2])
        return replace(plain, repeat=(float(repeat[0]), float(repeat[1]), 1.0))


def _half_sizes(kind: Any, sizes: tuple[float, ...]) -> Any:
    size = np.array(sizes)
    if kind == mjtGeom.mjGEOM_SPHERE:
        size = size[[0, 0, 0]]
    elif kind in (mjtGeom.mjGEOM_CAPSULE, mjtGeom.mjGEOM_CYLINDER):
        size = size[[0, 0, 1]]
    return np.where(size > 0.0, size, 1.0)


def blank_bad_textures(
    spec: mujoco.MjSpec, error: str, found: Iterable[Path], notes: Notes
) -> bool:
    """Make plain white of the textures that may have caused an error. Return whether any did.

    `found` has all the files of the model that are on this computer.
    """
    files = {file.name.casefold(): file for file in found}
    blanked = False
    for texture in spec.textures:
        names = [PureWindowsPath(name).name for name in (texture.file, *texture.cubefiles) if name]
        causes = {name: _fault(files.get(name.casefold())) for name in names}
        is_named = f"Element name '{texture.name}'" in error and "texture" in error.lower()
        for name in names:
            if not any(causes.values()) and (is_named or name in error):
                causes[name] = (
                    f"MuJoCo refuses it ({error.splitlines()[0].removeprefix('Error: ')})"
                )
        for name, cause in causes.items():
            if cause:
                note_texture(notes, cause, name)
        if any(causes.values()):
            texture.name = texture.name or Path(names[0]).stem
            texture.file, texture.cubefiles, texture.content_type = "", [""] * 6, ""
            texture.builtin, texture.rgb1, texture.rgb2 = (
                mujoco.mjtBuiltin.mjBUILTIN_FLAT,
                [1] * 3,
                [1] * 3,
            )
            texture.width, texture.height, texture.nchannel, blanked = 2, 2, 3, True
    return blanked


def _fault(file: Path | None) -> str:
    if file is None:
        return "it is missing"
    if file.suffix.lower() != ".png":
        return ""  # MuJoCo has formats of its own, and names a file that it cannot read
    try:
        open_image(read_whole(file))
    except ValueError as error:
        return str(error)
    return ""
