"""Draws frames with OpenGL 3.3: for each tile the shadows, solids, ground, ghosts and marks."""

from collections.abc import Sequence
from dataclasses import dataclass

from OpenGL import GL

from steelviz.render import meshes, sun
from steelviz.render.batches import INSTANCE_FIELDS
from steelviz.render.extents import extents_of
from steelviz.render.gl import Images, Instanced, ShaderProgram, upload
from steelviz.render.layout import Tile
from steelviz.render.marks import MARK_FIELDS, join
from steelviz.render.overlays import focus_marks, overlay_marks
from steelviz.render.palette import variant_color
from steelviz.render.scenery import PoseTable, Scenery
from steelviz.render.shown_shapes import at_targets
from steelviz.render.targets import Canvas, ShadowMap
from steelviz.render.tendons import tendon_capsules
from steelviz.render.uniforms import tile_block
from steelviz.render.view import Overlay, ViewSettings
from steelviz.sim.data.frame import Frame
from steelviz.sim.data.geometry import Geometry
from steelviz.sim.data.materials import Texture

SAMPLES = 4
DRAFT_DETAIL = 3.0  # pixels; a draft's meshes may lose what is smaller, and their shadows more
_TENDON_FACETS = 12
_SHADERS = {
    "caster": ("caster", "caster"),
    "solid": ("solid", "solid"),
    "ghost": ("solid", "ghost"),
    "ground": ("ground", "ground"),
    "shade": ("shade", "shade"),
    "sky": ("sky", "sky"),
    "mark": ("mark", "mark"),
}


@dataclass(frozen=True)
class _Picture:
    """What the tiles of one `draw` share."""

    frames: Sequence[Frame]
    view: ViewSettings
    height: int
    pixel_ratio: float
    framebuffer: int
    rough: bool


class Renderer:
    """Draws frames. Make, use and close it with one OpenGL 3.3 core context current."""

    def __init__(self) -> None:
        self.draw_calls = 0  # of the last `draw`
        self._on_cpu = b"llvmpipe" in GL.glGetString(GL.GL_RENDERER)
        self._programs = {name: ShaderProgram(*stages) for name, stages in _SHADERS.items()}
        self._screen = Instanced(meshes.square(), (1,), [[0.0]], two_sided=True)
        self._marks = Instanced(meshes.square(), MARK_FIELDS, [], two_sided=True)
        self._tendons = Instanced(meshes.sphere(_TENDON_FACETS), INSTANCE_FIELDS, [], False)
        self._uniforms = GL.glGenBuffers(1)
        self._poses = PoseTable()
        self._images: dict[Texture, Images] = {}
        self._empty_world = Scenery(None, self._images)
        self._sceneries: dict[Geometry, Scenery] = {}
        bound = _bound_framebuffer()
        self._shadow_map = ShadowMap()
        self._canvas = Canvas(1, 1, SAMPLES)
        GL.glBindFramebuffer(GL.GL_FRAMEBUFFER, bound)

    def draw(
        self,
        frames: Sequence[Frame],
        view: ViewSettings,
        width: int,
        height: int,
        pixel_ratio: float = 1.0,
        *,
        draft: bool = False,
    ) -> None:
        """Fill the bound framebuffer: RGBA8 with depth, and not multisampled.

        Sizes are in logical pixels. Ask for a `draft` while the picture moves: with no graphics
        card, it leaves the shapes' edges unsmoothed and draws coarser copies of heavy meshes.
        """
        self.draw_calls = 0
        frames = view.with_shown_shapes(frames)
        self._keep_sceneries(frames)
        bound = target = _bound_framebuffer()
        size = max(round(width * pixel_ratio), 1), max(round(height * pixel_ratio), 1)
        rough = draft and self._on_cpu
        if not rough:
            if self._canvas.size != size:
                self._canvas.close()
                self._canvas = Canvas(*size, SAMPLES)
            target = self._canvas.id

        GL.glBindFramebuffer(GL.GL_FRAMEBUFFER, target)
        GL.glDisable(GL.GL_SCISSOR_TEST)
        GL.glDepthFunc(GL.GL_LEQUAL)
        GL.glBlendFuncSeparate(GL.GL_ONE, GL.GL_ONE_MINUS_SRC_ALPHA, GL.GL_ZERO, GL.GL_ONE)
        GL.glClearColor(*view.theme.gutter, 1.0)
        _set_opaque(True)
        GL.glClear(GL.GL_COLOR_BUFFER_BIT | GL.GL_DEPTH_BUFFER_BIT)
        picture = _Picture(frames, view, height, pixel_ratio, target, rough)
        for tile in view.tiles(max(len(frames), 1), width, height):
            if frames:
                self._draw_variant(picture, tile)
            else:
                self._draw_empty_world(picture, tile)

        if target != bound:
            GL.glBindFramebuffer(GL.GL_DRAW_FRAMEBUFFER, bound)
            GL.glBlitFramebuffer(0, 0, *size, 0, 0, *size, GL.GL_COLOR_BUFFER_BIT, GL.GL_NEAREST)
            GL.glBindFramebuffer(GL.GL_FRAMEBUFFER, bound)
        # A painter that draws next expects OpenGL's defaults.
        _set_opaque(True)
        GL.glDisable(GL.GL_DEPTH_TEST)
        GL.glDisable(GL.GL_CULL_FACE)
        GL.glBindVertexArray(0)
        GL.glActiveTexture(GL.GL_TEXTURE0)

    def close(self) -> None:
        """Free what it holds on the graphics card."""
        self._keep_sceneries([])
        for program in self._programs.values():
            program.close()
        for part in (
            self._screen,
            self._marks,
            self._tendons,
            self._poses,
            self._empty_world,
            self._shadow_map,
            self._canvas,
        ):
            part.close()
        GL.glDeleteBuffers(1, [self._uniforms])

    def _draw_variant(self, picture: _Picture, tile: Tile) -> None:
        frames, view = picture.frames, picture.view
        solid, ghosts = view.solid_and_ghosts(frames, tile)
        frame = frames[solid]
        scenery, extents = self._sceneries[frame.geometry], extents_of(frame.geometry)
        focused = tile.variant == min(view.focus, len(frames) - 1)

        detail = DRAFT_DETAIL * view.camera.pixel_size(tile, view.camera.target) * picture.rough
        coverage = sun.cover(view.camera, extents.world_centres(frame.poses), extents.radius)
        self._send_uniforms(picture, tile, coverage)
        self._poses.show(frame, view.selected_body if focused else None)
        _set_opaque(True)
        self._shadow_map.begin()
        tendons = self._tendons_of(frame)
        self._run("caster", scenery.solids(2.0 * detail) + tendons)

        _enter(picture, tile)
        # Among ghosts, the bodies' own colours would be taken for those of other variants.
        tint = (*variant_color(solid), bool(ghosts))
        self._run_in_color("solid", scenery.solids(detail) + tendons, tint=tint)
        self._draw_surroundings(scenery)
        self._run_in_color("solid", scenery.solids(detail, translucent=True), tint=tint)
        for color, ghost in ghosts.items():
            self._poses.show(ghost)
            theirs = self._sceneries[ghost.geometry]
            solids = theirs.solids(detail) + theirs.solids(detail, translucent=True)
            solids += self._tendons_of(ghost)
            self._run("ghost", solids, tint=(*variant_color(color), 1.0), ghostly=[1.0])

        if focused and view.targets:
            moved = at_targets(frames[tile.variant], view.targets)
            self._poses.show(moved, with_world=False)
            own = self._sceneries[moved.geometry]
            solids = own.solids(detail) + own.solids(detail, translucent=True)
            self._run("ghost", solids, tint=(*view.theme.selection, 1.0), ghostly=[1.0])

        if focused:
            tables = [*focus_marks(frames[tile.variant], view)]
            if solid != tile.variant:  # its rows would be taken for those of the focused one
                tables.insert(0, overlay_marks(frame, view.overlays & {Overlay.GAPS}, view.theme))
            tables += view.gizmo.marks(view.camera, tile, view.theme) if view.gizmo else []
        else:
            tables = [overlay_marks(frame, view.overlays, view.theme, view.force_scale)]
        self._marks.fill(join(tables))
        GL.glDisable(GL.GL_DEPTH_TEST)
        self._run("mark", [self._marks])

    def _tendons_of(self, frame: Frame) -> list[Instanced]:
        if not len(frame.tendon_pieces):
            return []
        self._tendons.fill(tendon_capsules(frame))
        return [self._tendons]

    def _draw_empty_world(self, picture: _Picture, tile: Tile) -> None:
        self._send_uniforms(picture, tile, sun.NO_SHADOWS)
        self._poses.show(None)
        _enter(picture, tile)
        self._draw_surroundings(self._empty_world)

    def _draw_surroundings(self, scenery: Scenery) -> None:
        """Draw the ground and sky. They come after the solids, so no pixel is shaded twice."""
        backdrop = [float(not scenery.has_ground)]
        self._run_in_color("ground", scenery.planes, backdrop=backdrop)
        self._run("sky", [self._screen])
        _set_opaque(False)
        self._run("shade", scenery.planes, backdrop=backdrop)

    def _run_in_color(
        self, program: str, batches: Sequence[Instanced], **uniforms: Sequence[float]
    ) -> None:
        """Draw the plain batches, and the others with the program's textured twin."""
        self._run(program, [batch for batch in batches if not batch.images], **uniforms)
        if textured := [batch for batch in batches if batch.images]:
            if (twin := f"textured {program}") not in self._programs:
                self._programs[twin] = ShaderProgram(*_SHADERS[program], textured=True)
            self._run(twin, textured, **uniforms)

    def _run(self, program: str, batches: Sequence[Instanced], **uniforms: Sequence[float]) -> None:
        self._programs[program].use(**uniforms)
        for batch in batches:
            batch.draw()
        self.draw_calls += len(batches)

    def _send_uniforms(self, picture: _Picture, tile: Tile, coverage: sun.Coverage) -> None:
        block = tile_block(picture.view, tile, picture.pixel_ratio, coverage)
        upload(GL.GL_UNIFORM_BUFFER, self._uniforms, block)
        GL.glBindBufferBase(GL.GL_UNIFORM_BUFFER, 0, self._uniforms)

    def _keep_sceneries(self, frames: Sequence[Frame]) -> None:
        wanted = {drawn.geometry: drawn for frame in frames for drawn in (frame, *frame.ghosts)}
        for geometry in self._sceneries.keys() - wanted.keys():
            self._sceneries.pop(geometry).close()
        for geometry in wanted.keys() - self._sceneries.keys():
            self._sceneries[geometry] = Scenery(wanted[geometry], self._images)
        used = {texture for scenery in self._sceneries.values() for texture in scenery.textures}
        for texture in self._images.keys() - used:
            self._images.pop(texture).close()


def _enter(picture: _Picture, tile: Tile) -> None:
    """Send what is drawn next to a tile. OpenGL counts rows from the bottom."""
    bottom = picture.height - tile.y - tile.height
    edges = tile.x, bottom, tile.x + tile.width, bottom + tile.height
    left, bottom, right, top = (round(edge * picture.pixel_ratio) for edge in edges)
    GL.glBindFramebuffer(GL.GL_FRAMEBUFFER, picture.framebuffer)
    GL.glViewport(left, bottom, right - left, top - bottom)


def _set_opaque(opaque: bool) -> None:
    GL.glEnable(GL.GL_DEPTH_TEST)
    GL.glDepthMask(opaque)
    (GL.glDisable if opaque else GL.glEnable)(GL.GL_BLEND)


def _bound_framebuffer() -> int:
    return int(GL.glGetIntegerv(GL.GL_DRAW_FRAMEBUFFER_BINDING))
