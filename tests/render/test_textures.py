"""Textures and materials, from a robot's file to the picture."""

import io
import json
import zipfile

import newton
import numpy as np
import pytest
import trimesh
from PIL import Image

from robot_files import link, mjcf, named, opened, urdf, write
from steelviz.formats.saved import save_run
from steelviz.protocol.codec import Decoder, Encoder
from steelviz.protocol.messages import TYPES
from steelviz.render.camera import MAX_ELEVATION, Camera
from steelviz.render.view import ViewSettings
from steelviz.render.worlds import spaced
from steelviz.sim.errors import InputError
from steelviz.sim.run import Run
from steelviz.sources.sandbox import Sandbox
from steelviz_scenes import new_builder
from toys import toy
from usd_files import ball, stage

RED, GREEN, BLUE, YELLOW = (1, 0, 0), (0, 1, 0), (0, 0, 1), (1, 1, 0)
QUARTERS = [[RED, GREEN], [BLUE, YELLOW]]
ABOVE = ViewSettings(camera=Camera((0.0, 0.0, 1.0), 4.0, 0.0, MAX_ELEVATION), overlays=frozenset())


def png(colors=QUARTERS, side=8):
    pixels = np.uint8(colors).repeat(side, axis=0).repeat(side, axis=1) * 255
    Image.fromarray(pixels).save(content := io.BytesIO(), "PNG")
    return content.getvalue()


def quarters(draw, run):
    """The hue in each quarter of the square from -1 to 1 at z = 1, with +y at the top."""
    image, tile = draw([run.frame()], ABOVE), ABOVE.tiles(1, 200, 200)[0]
    points = np.array([[x, y, 1.0] for y in (0.5, -0.5) for x in (-0.5, 0.5)])
    colors = np.array([image[int(y), int(x)] for x, y in ABOVE.camera.project(tile, points)])
    hues = (colors > 0.6 * colors.max(axis=1, keepdims=True)).astype(int).reshape(2, 2, 3)
    return [[tuple(hue) for hue in row] for row in hues.tolist()]


OBJ = """mtllib m.mtl\nusemtl m\nv -1 -1 1\nv 1 -1 1\nv 1 1 1\nv -1 1 1\nv 0 0 0
vt 0 0\nvt 1 0\nvt 1 1\nvt 0 1\nf 1/1 2/2 3/3\nf 1/1 3/3 4/4
f 2/2 1/1 5/1\nf 3/3 2/2 5/1\nf 4/4 3/3 5/1\nf 1/1 4/4 5/1\n"""
MTL = "newmtl m\nKd 0.5 0.5 0.5\nmap_Kd images\\T.PNG\n"
SQUARE = np.array([[-1, -1, 1], [1, -1, 1], [1, 1, 1], [-1, 1, 1]], float)


def glb():
    image = Image.open(io.BytesIO(png()))
    material = trimesh.visual.material.PBRMaterial(baseColorTexture=image)
    visual = trimesh.visual.TextureVisuals(uv=(SQUARE[:, :2] + 1) / 2, material=material)
    return trimesh.Trimesh(SQUARE, [[0, 1, 2], [0, 2, 3]], visual=visual).export(file_type="glb")


def dae():
    from collada import Collada, geometry, material, scene, source

    file = Collada()
    image = material.CImage("image", "./images/t.png")
    surface = material.Surface("surface", image)
    sampler = material.Sampler2D("sampler", surface)
    effect = material.Effect(
        "e", [surface, sampler], "lambert", diffuse=material.Map(sampler, "UV")
    )
    paint = material.Material("paint", "paint", effect)
    points = source.FloatSource("points", SQUARE.ravel(), ("X", "Y", "Z"))
    uvs = source.FloatSource("uvs", (SQUARE[:, :2].ravel() + 1) / 2, ("S", "T"))
    square, inputs = geometry.Geometry(file, "square", "square", [points, uvs]), source.InputList()
    inputs.addInput(0, "VERTEX", "#points")
    inputs.addInput(0, "TEXCOORD", "#uvs", "0")
    square.primitives.append(square.createTriangleSet(np.array([0, 1, 2, 0, 2, 3]), inputs, "m"))
    file.images, file.effects, file.materials, file.geometries = (
        [image],
        [effect],
        [paint],
        [square],
    )
    placed = scene.GeometryNode(square, [scene.MaterialNode("m", paint, [])])
    file.scene = scene.Scene("scene", [scene.Node("node", [placed])])
    file.scenes.append(file.scene)
    file.write(content := io.BytesIO())
    return content.getvalue()


def xml(geom, kind="2d", material="", assets=""):
    assets += f'<texture name="t" type="{kind}" file="images/t.png"/>'
    assets += f'<material name="m" texture="t" {material}/>'
    body = '<body pos="9 0 5"><freejoint/><geom size=".01"/></body>'
    return {"a.xml": mjcf(f'<geom material="m" {geom}/>{body}', f"<asset>{assets}</asset>")}


def visual(geometry, material=""):
    shown = (
        f'<visual><geometry>{geometry}</geometry><material name="m">{material}</material></visual>'
    )
    return {"a.urdf": urdf(link("a", more=shown))}


USDA = stage("""def Xform "a" (prepend apiSchemas = ["PhysicsRigidBodyAPI", "MaterialBindingAPI"]) {
    def Mesh "square" {
        point3f[] points = [(-1, -1, 1), (1, -1, 1), (1, 1, 1), (-1, 1, 1)]
        int[] faceVertexCounts = [4]
        int[] faceVertexIndices = [0, 1, 2, 3]
        texCoord2f[] primvars:st = [(0, 0), (1, 0), (1, 1), (0, 1)] (interpolation = "faceVarying")
    }
    rel material:binding = </m>
}
def Material "m" {
    token outputs:surface.connect = </m/surface.outputs:surface>
    def Shader "surface" {
        uniform token info:id = "UsdPreviewSurface"
        color3f inputs:diffuseColor.connect = </m/image.outputs:rgb>
        token outputs:surface
    }
    def Shader "image" {
        uniform token info:id = "UsdUVTexture"
        asset inputs:file = @images/t.png@
        float3 outputs:rgb
    }
}""")


def usdz():
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        archive.writestr("a.usda", USDA)
        archive.writestr("images/t.png", png())
    return content.getvalue()


BOX = 'type="box" size="1 1 1"'
FILES = {  # the first file is opened
    "MJCF box": lambda: xml(BOX),
    "MJCF cube": lambda: xml(BOX, "cube"),
    "MJCF plane": lambda: xml('type="plane" size="1 1 1" pos="0 0 1"'),
    "MJCF cylinder": lambda: xml('type="cylinder" size="1 1"'),
    "MJCF mesh": lambda: (
        xml('type="mesh" mesh="m"', assets='<mesh file="m.obj"/>') | {"m.obj": OBJ}
    ),
    "URDF box": lambda: visual('<box size="2 2 2"/>', '<texture filename="images/t.png"/>'),
    "OBJ": lambda: visual('<mesh filename="m.obj"/>') | {"m.obj": OBJ, "m.mtl": MTL},
    "DAE": lambda: visual('<mesh filename="m.dae"/>', '<color rgba="0 0 1 1"/>') | {"m.dae": dae()},
    "GLB": lambda: visual('<mesh filename="m.glb"/>') | {"m.glb": glb()},
    "USD": lambda: {"a.usda": USDA},
    "USDZ": lambda: {"a.usdz": usdz()},
}


def run_of(folder, files, image=None, **settings):
    paths = [write(folder, name, content) for name, content in files.items()]
    if image:
        write(folder, "images/t.png", image)
    return opened(paths[0], **settings)


@pytest.mark.parametrize("name", FILES)
def test_an_image_lies_upright_on_the_top_of_a_shape(tmp_path, draw, name):
    run = run_of(tmp_path, FILES[name](), None if name in ("GLB", "USDZ") else png())
    assert quarters(draw, run) == QUARTERS
    assert named(run, "not carried over", "exture") is None


def test_a_texture_repeats_and_the_colour_multiplies_it(tmp_path, draw):
    stripes = png([[YELLOW, BLUE]] * 2)
    files = xml('type="box" size="1 1 1"', material='texrepeat="3 1" rgba="0 1 1 1"')
    assert quarters(draw, run_of(tmp_path, files, stripes)) == [[BLUE, GREEN]] * 2


def test_a_built_in_cube_has_its_first_colour_and_glass_shows_it(tmp_path, draw):
    assets = '<texture name="t" builtin="flat" rgb1="0 1 0" rgb2="0 1 0" width="4"/>'
    assets = f'<asset>{assets}<material name="m" texture="t"/></asset>'
    glass = '<geom type="box" size=".5 1 .01" pos="-.5 0 1.1" rgba="1 0 0 .5"/>'
    world = (
        f'<geom material="m" {BOX}/>{glass}<body pos="9 0 5"><freejoint/><geom size="1"/></body>'
    )
    assert quarters(draw, run_of(tmp_path, {"a.xml": mjcf(world, assets)})) == [[YELLOW, GREEN]] * 2


@pytest.mark.parametrize(
    "image", [None, b"no image", png(side=64)[:150]], ids=["gone", "text", "cut"]
)
@pytest.mark.parametrize("name", ["MJCF cube", "URDF box", "OBJ", "DAE", "USD"])
def test_a_missing_or_bad_texture_is_a_note(tmp_path, name, image):
    run = run_of(tmp_path, FILES[name](), image)
    names = named(run, "not carried over", "it is damaged" if image else "it is missing")
    assert any(each.lower().endswith("t.png") for each in names)


def test_a_saved_run_needs_no_files_and_a_frame_sends_no_image_again(tmp_path, draw):
    run = run_of(tmp_path, FILES["MJCF mesh"](), png(side=64))
    encoder, decoder = Encoder(TYPES), Decoder(TYPES)
    frames = [run.frame()]
    run.advance(2)
    run.set("shape:*:friction", 0.3)
    frames.append(run.frame())
    first, second = (encoder.encode(frame) for frame in frames)
    assert len(first) > 3 * 128**2 > len(second)
    sent = [decoder.decode(each).geometry.shapes.materials[0].texture for each in (first, second)]
    assert sent[0] is sent[1]

    save_run(tmp_path / "a.steelviz", run)
    (tmp_path / "images/t.png").unlink()
    assert quarters(draw, opened(tmp_path / "a.steelviz")) == QUARTERS


def test_more_worlds_take_no_more_draw_calls(tmp_path, draw, headless):
    run, calls = run_of(tmp_path, FILES["OBJ"](), png()), []
    sandbox = Sandbox(run)
    sandbox.add("box", (5, 0, 1))
    assert quarters(draw, run) == QUARTERS
    for worlds in (2, 9):
        sandbox.copy(worlds)
        assert (run.geometry.shapes.material >= 0).sum() == worlds
        draw([spaced(run.frame())], ABOVE)
        calls.append(headless.draw_calls)
    assert calls[0] == calls[1]


def test_usd_display_colours_and_an_objs_materials_colour_their_parts(tmp_path):
    tinted = ball("a", (0, 0, 1), 0.1, more="color3f[] primvars:displayColor = [(0, 1, 0)]")
    run = run_of(tmp_path, {"a.usda": stage(tinted)}, floor=False)
    assert run.geometry.shapes.color == pytest.approx(np.array([GREEN]), abs=1e-6)
    files = visual('<mesh filename="m.obj"/>', '<color rgba="1 1 1 1"/>')
    files["m.obj"] = OBJ.replace("f 2/2 1/1", "usemtl n\nf 2/2 1/1")
    files["m.mtl"] = "newmtl m\nKd 1 0 0\nnewmtl n\nKd 0 0 1\n"
    colors = run_of(tmp_path, files, floor=False).geometry.shapes.color
    assert {*map(tuple, colors.tolist())} == {RED, BLUE}


def test_a_mesh_of_a_builder_shows_its_own_texture(draw):
    def build(*_):
        builder, uvs = new_builder(), (SQUARE[:, :2] + 1) / 2
        pixels = np.float32(QUARTERS).repeat(8, axis=0).repeat(8, axis=1)
        mesh = newton.Mesh(SQUARE, [0, 1, 2, 0, 2, 3], uvs=uvs, texture=pixels, color=(1, 1, 1))
        builder.add_shape_mesh(-1, mesh=mesh)
        builder.add_shape_sphere(builder.add_body(xform=(9, 0, 5, 0, 0, 0, 1)))
        return builder

    assert quarters(draw, Run(toy(build, metrics=[]))) == QUARTERS


@pytest.mark.parametrize(
    ("field", "value"), [("texture", 7), ("repeat", [1.0]), ("mapping", 9), ("opacity", np.nan)]
)
def test_a_saved_material_that_is_damaged_is_refused(tmp_path, field, value):
    save_run(tmp_path / "a.steelviz", run_of(tmp_path, xml(BOX), png()))
    with zipfile.ZipFile(tmp_path / "a.steelviz") as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    model = json.loads(parts["0/model.json"])
    model["looks"]["materials"][0][field] = value
    with zipfile.ZipFile(tmp_path / "b.steelviz", "w") as archive:
        for name, content in (parts | {"0/model.json": json.dumps(model)}).items():
            archive.writestr(name, content)
    with pytest.raises(InputError, match="material"):
        opened(tmp_path / "b.steelviz")
