"""Writes a tried export to the disk, as a copy or over the original. It is whole or not at all."""

import os
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from steelviz.export.results import ExportReport
from steelviz.export.source import ExportSource
from steelviz.export.writer import Replacement, Writer
from steelviz.formats.files import AnyPath, read_whole, replacing, stamp_of, write_whole
from steelviz.formats.lookup import is_file
from steelviz.formats.outputs import check_not_read
from steelviz.sim.errors import InputError
from steelviz.sources.robots.robot import Robot
from steelviz.sources.sandbox.arrangement import Arranged


@dataclass(frozen=True, eq=False)
class Draft:
    source: ExportSource
    writer: Writer
    report: ExportReport
    original: Path
    differences: Callable[[Path], list[str]]  # of a written file, from the draft that was tried

    def write(self, path: AnyPath, *, beside_the_source: bool = False) -> None:
        """Write one new file, and open it again. No file of the source is changed.

        A file that is to go to another machine keeps the paths that it has `beside_the_source`.
        """
        target = Path(path).absolute()
        check_target(target, self.writer.suffixes, files_read(self.source))
        if beside_the_source:
            write_whole(target, self.writer.content(self.original.with_name(target.name)))
            return
        old = target.read_bytes() if is_file(target) else None
        write_whole(target, self.writer.content(target))
        try:
            self._verify(target)
        except BaseException:
            target.unlink() if old is None else write_whole(target, old)
            raise

    def replace(self) -> None:
        """Change the source's own files. If any of that fails, all of them stay as they were."""
        report, replacements = self.report, self.writer.replacements()
        if report.why_not_replace:
            raise InputError(f"{self.original.name} is not replaced: {report.why_not_replace}")
        if not report.check.passed:
            raise InputError(f"{self.original.name} is not replaced. {report.check.text}")
        check_unchanged(self.source.robot)
        for path, old, _ in replacements:
            if read_whole(path) != old:
                raise _changed(path)
            if not os.access(path, os.W_OK):
                raise InputError(f"nothing was replaced, as {str(path)!r} is read-only")
        try:
            _replace_all(replacements)
            self._verify(self.original)
        except BaseException:
            for path, old, new in replacements:
                if path.read_bytes() == new:
                    write_whole(path, old)
            raise

    def _verify(self, path: Path) -> None:
        try:
            causes = self.differences(path)
        except InputError as error:
            causes = [str(error)]
        if causes:
            raise InputError(f"nothing was written, as it does not open as it should: {causes[0]}")


def check_unchanged(robot: Robot | None) -> None:
    for path, stamp in robot.as_written.stamps.items() if robot else ():
        if stamp_of(path) != stamp:
            raise _changed(path)


def check_target(path: Path, suffixes: Sequence[str], inputs: Sequence[Path]) -> None:
    check_not_read("the export", path, inputs)
    if path.suffix.lower() not in suffixes:
        raise InputError(
            f"the export's name must end in {' or '.join(suffixes)}, unlike {path.name!r}"
        )


def files_read(source: ExportSource) -> list[Path]:
    variant = source.spec.variant
    pieces = variant.arrangement.pieces if isinstance(variant, Arranged) else ()
    return [file for scene in (source.scene, *(p.scene for p in pieces)) for file in scene.files]


def _replace_all(replacements: Sequence[Replacement]) -> None:
    """Write every draft before the first takes its file's place."""
    with ExitStack() as stack:
        for path, _, new in replacements:
            stack.enter_context(replacing(path)).write_bytes(new)


def _changed(path: Path) -> InputError:
    return InputError(
        f"{str(path)!r} has changed since it was opened; open it again, and then export"
    )
