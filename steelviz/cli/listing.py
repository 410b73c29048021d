"""List the scenes."""

import argparse
from itertools import groupby
from typing import TextIO

from steelviz.cli.arguments import Parser, add_json
from steelviz.cli.loading import loading
from steelviz.cli.output import ExitStatus, print_json, print_table


def add_arguments(parser: Parser) -> None:
    add_json(parser)


def execute(arguments: argparse.Namespace, out: TextIO) -> int:
    from steelviz.workbench.gallery import read_gallery

    if arguments.json:
        print_json(out, _entries())
        return ExitStatus.OK

    gallery = read_gallery()
    width = max(len(scene.id) for scene in gallery)
    for i, (group, scenes) in enumerate(groupby(gallery, lambda scene: scene.group)):
        print(f"\n{group}" if i else group, file=out)
        print_table(out, [(scene.id.ljust(width), scene.title) for scene in scenes], "<<")
    return ExitStatus.OK


def _entries() -> list[dict[str, object]]:
    """Describe each scene. Its variants and controls are made by its code, which loads Newton."""
    with loading():
        from steelviz_scenes import SCENES

    return [
        {
            "id": scene.id,
            "title": scene.title,
            "group": scene.group,
            "variants": [variant.label for variant in scene.variants],
            "controls": [control.name for control in scene.controls],
        }
        for scene in SCENES.values()
    ]
