"""List the scenes."""

import argparse
from itertools import groupby
from typing import TextIO

from steelviz.cli.arguments import Parser, add_json
from steelviz.cli.output import ExitStatus, print_json, print_table


def add_arguments(parser: Parser) -> None:
    add_json(parser)


def execute(arguments: argparse.Namespace, out: TextIO) -> int:
    from steelviz_scenes import SCENES

    if arguments.json:
        entries = [
            {
                "id": scene.id,
                "title": scene.title,
                "group": scene.group,
                "variants": [variant.label for variant in scene.variants],
                "controls": [control.name for control in scene.controls],
            }
            for scene in SCENES.values()
        ]
        print_json(out, entries)
        return ExitStatus.OK

    width = max(map(len, SCENES))
    for i, (group, scenes) in enumerate(groupby(SCENES.values(), lambda scene: scene.group)):
        print(f"\n{group}" if i else group, file=out)
        print_table(out, [(scene.id.ljust(width), scene.title) for scene in scenes], "<<")
    return ExitStatus.OK
