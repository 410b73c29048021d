"""Keeps a file's other runs when some of them are saved back to it."""

from collections.abc import Sequence

from steelviz.formats.files import AnyPath
from steelviz.formats.saved.reading import load_runs
from steelviz.formats.saved.snapshots import SavedRun, snapshot


def with_unopened(
    path: AnyPath,
    variants: Sequence[int],
    snapshots: Sequence[SavedRun],
    device: str | None,
    count: int | None = None,
) -> list[SavedRun]:
    """Return the file's runs, or its first `count`, with `snapshots` in place of `variants`."""
    held = load_runs(path, device)[:count]
    placed: dict[int, SavedRun] = {}
    extra = []  # of a variant that was opened twice
    for variant, shot in zip(variants, snapshots, strict=True):
        if variant in placed or variant >= len(held):
            extra.append(shot)
        else:
            placed[variant] = shot
    return [placed.get(index) or snapshot(run) for index, run in enumerate(held)] + extra


def runs_with_more_work(
    path: AnyPath, variants: Sequence[int] | None, forks: Sequence[SavedRun], device: str | None
) -> list[SavedRun]:
    """Return the file's runs that have branches, adds or deletes which their `forks` lack."""
    held = load_runs(path, device)
    forks_by_variant = dict(zip(variants or range(len(held)), forks, strict=True))
    pairs = [(snapshot(held[variant]), fork) for variant, fork in forks_by_variant.items()]
    return [old for old, fork in pairs if old.branches or len(old.earlier) > len(fork.earlier)]
