"""Expands a xacro, as a program: its arguments are the file and JSON, and it prints JSON.

The xacro library keeps its state in globals, and has no hooks but its own functions. So they are
replaced here, in a process that serves one file, and that loads no Warp.
"""

import codecs
import glob
import json
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any
from xml.dom import expatbuilder
from xml.parsers import expat

import xacro
from charset_normalizer import from_bytes
from xacro import substitution_args

from steelviz.formats.lookup import in_any_case, nearest_file
from steelviz.sim.data import limits
from steelviz.sources.robots.urdf import xacro_guard
from steelviz.sources.robots.urdf.lenient_xml import well_formed
from steelviz.sources.robots.urdf.packages import (
    WHERE_TO_PUT,
    in_own_package,
    in_packages,
    split_uri,
)

_ONCE_BARE = {"property": "name", "include": "filename"}  # older files give them no prefix
_HARMLESS = ("redefining global symbol", "Using ", "inconsistent namespace")  # of its warnings


class _Arguments(dict[str, str]):
    """The values of the arguments. Notes which of them the file declares or uses."""

    def __init__(self, given: dict[str, str]) -> None:
        super().__init__(given)
        self.used: dict[str, None] = {}

    def __contains__(self, name: object) -> bool:
        self.used[str(name)] = None
        return super().__contains__(name)

    def __getitem__(self, name: str) -> str:
        if name not in self:
            raise ValueError(f"the argument {name!r} has no default; give it as {name}:=VALUE")
        return super().__getitem__(name)


class _Files:
    """Finds and reads the files that a xacro names."""

    def __init__(self, main: Path, arguments: _Arguments) -> None:
        self._main, self._arguments = main, arguments
        self.assumed: list[str] = []  # the packages that were not found by name

    def resolve(self, written: str) -> str:
        scheme, rest = split_uri(str(written))
        if scheme == "remote":
            raise ValueError(f"the file {written!r} is not local, and none is downloaded")
        folder = Path(xacro.filestack[-1]).parent
        if scheme == "file":
            return _first_of([folder / rest]) or str(folder / rest)
        for start in (folder, self._main.resolve().parent):
            if found := _first_of(in_packages(start, rest)):
                return found
        others = (p for p in in_own_package(folder, rest) if str(p) not in xacro.filestack)
        if found := _first_of(others):
            self.assumed.append(rest.partition("/")[0])
        return found or f"package://{rest}"

    def parse(self, _: None, name: str) -> Any:
        if (file := in_any_case(Path(name))) is None:
            xacro.filestack.pop()
            hint = WHERE_TO_PUT if name.startswith("package:") else nearest_file(Path(name))
            raise xacro.XacroException(exc=FileNotFoundError(f"the file {name!r} is missing{hint}"))
        if len(xacro.filestack) > limits.NESTING:
            raise RecursionError
        limits.check_count("bytes", file.stat().st_size, limits.FILE_BYTES)
        # Prefixes are plain parts of names, since many files declare none.
        text = well_formed(_decoded(file.read_bytes()))
        document: Any = expatbuilder.parseString(text, namespaces=False)
        for node in document.documentElement.childNodes:
            if node.nodeName in _ONCE_BARE and node.hasAttribute(_ONCE_BARE[node.nodeName]):
                node.nodeName = node.tagName = f"xacro:{node.tagName}"
        if Path(name) == self._main:
            self._default_the_title(document.documentElement)
        return document

    def _default_the_title(self, root: Any) -> None:
        """xacro reads `<robot name="$(arg x)">` before the default that follows it."""
        for node in root.childNodes:
            if node.nodeName == "xacro:arg" and node.hasAttribute("default"):
                name, default = node.getAttribute("name"), node.getAttribute("default")
                if f"$(arg {name})" in root.getAttribute("name") and "$" not in default:
                    self._arguments.setdefault(name, default)


def _first_of(places: Iterable[Path]) -> str:
    for place in places:
        if found := in_any_case(place):
            return str(found)
        if next(glob.iglob(str(place)), None):  # noqa: PTH207, as an include may be a pattern
            return str(place)
    return ""


def _decoded(data: bytes) -> str:
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return data.decode("utf-16")
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        return str(from_bytes(data).best() or "")


def _cause(error: BaseException) -> str:
    """Return an error in one line, without the wrappers that xacro puts around it."""
    where = ""
    while isinstance(error, xacro.XacroException) and error.exc is not None:
        where, error = error.suffix or where, error.exc
    if isinstance(error, RecursionError):
        return "a macro or an include holds itself, or is nested too deeply"
    if isinstance(error, MemoryError):
        return f"its expansion is past the limit of {limits.XACRO_BYTES // 2**30} GiB"
    if isinstance(error, expat.ExpatError):
        return f"broken XML: {expat.ErrorString(error.code)}"
    cause = f"there is no {error}" if isinstance(error, KeyError) else str(error)
    if xacro.macrostack:
        where += f" in the macro {xacro.macrostack[-1].body.getAttribute('name')!r}"
    return " ".join(f"{cause} {where}".split())[:500]


def _expand(main: Path, given: dict[str, str]) -> dict[str, Any]:
    arguments, warnings = _Arguments(given), dict[str, None]()
    files = _Files(main, arguments)
    xacro_guard.install()
    xacro.abs_filename_spec, xacro.parse = files.resolve, files.parse
    xacro.warning = lambda text, *_, **__: warnings.update({" ".join(str(text).split()): None})
    # Which folder a package is may only show from the file that is wanted of it.
    substitution_args._eval_find = substitution_args._eval_dict["find"] = "package://{}".format
    xacro.substitution_args_context["filename"] = str(main)
    try:
        text = xacro.process_file(str(main), mappings=arguments).documentElement.toxml()
    except Exception as error:
        line = error.lineno if isinstance(error, expat.ExpatError) else None
        return {"error": _cause(error), "file": (xacro.filestack or [str(main)])[-1], "line": line}
    return {
        "text": text,
        "files": [name for name in xacro.all_includes if not name.startswith("package:")],
        "arguments": {name: arguments.get(name, "") for name in arguments.used},
        "warnings": [text for text in warnings if not text.startswith(_HARMLESS)],
        "assumed": files.assumed,
    }


if __name__ == "__main__":
    if sys.platform == "linux":
        import resource

        resource.setrlimit(resource.RLIMIT_DATA, (limits.XACRO_BYTES,) * 2)
        resource.setrlimit(resource.RLIMIT_CPU, (limits.XACRO_SECONDS + 1,) * 2)  # if orphaned
    sys.setrecursionlimit(5_000)  # a loop is a macro that calls itself
    json.dump(_expand(Path(sys.argv[1]), json.loads(sys.argv[2])), sys.stdout)
