"""Replays made by hand, in the manner of the tutorials' recorder."""

import base64
import json

import numpy as np

BOX = {"b": 0, "t": 7, "s": [0.1, 0.1, 0.1], "x": [0, 0, 0, 0, 0, 0, 1]}
GROUND = {"b": -1, "t": 1, "s": [0, 0, 0], "x": [0, 0, 0, 0, 0, 0, 1]}
TRIANGLE = BOX | {"t": 8, "s": [1, 1, 1], "v": [0, 0, 0, 0.2, 0, 0, 0, 0, 0.2], "i": [0, 1, 2]}


def packed(numbers):
    return base64.b64encode(np.asarray(numbers, "<f4").tobytes()).decode()


def gliding(label="glide", frames=11, speed=1.0, y=0.0, **keys):
    """One box, with x = speed × t at 10 frames in a second. Its metric is x."""
    xs = [speed * frame / 10 for frame in range(frames)]
    return {
        "label": label,
        "fps": 10,
        "ghost": False,
        "slot": None,
        "bodies": 1,
        "frames": frames,
        "poses": packed([[x, y, 0.1, 0, 0, 0, 1] for x in xs]),
        "shapes": [BOX, GROUND],
        "metric": [{"x": x} for x in xs],
        "awake": None,
        "wall_s": 0.5,
        "overflow": False,
    } | keys


def replay(*variants, **keys):
    return {"script": "made_up.py", "fps": 10, "variants": list(variants or [gliding()])} | keys


def written(path, *variants, **keys):
    path.write_text(json.dumps(replay(*variants, **keys)))
    return str(path)


def odd_ones():
    """All that the recorder can write and the published files lack."""
    lost = [[0, 0, 0.1, 0, 0, 0, 1], [np.nan] * 7, [np.inf, 0, 0, 0, 0, 0, 0]]
    cloth = {
        "count": 3,
        "frames": packed([[[x, 0, 1 - frame / 10] for x in range(3)] for frame in range(3)]),
        "radius": 0.05,
        "tris": [0, 1, 2],
    }
    return [
        gliding("<b>cloth</b>", 3, particles=cloth, awake=[[1], [0], [0]], scene="a", slot=1),
        gliding("=lost", 3, poses=packed(lost), overflow=True, scene="b", slot=0),
        gliding("ghost", 3, ghost=True, slot=1, shapes=[TRIANGLE, TRIANGLE]),
        gliding("gaps", 3, metric=[{"x": 1}, {"=1+1": 2.5}, {"x": None}], fps=7.5),
        gliding("empty", 0),
        gliding("bare", 2, bodies=0, poses="", shapes=[], metric=[{}, {}]),
    ]
