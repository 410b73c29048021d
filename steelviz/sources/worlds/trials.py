"""Makes runs of a few of a run's worlds, on which fixes are tried."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from steelviz.sim.data.progress import Progress
from steelviz.sim.errors import InputError
from steelviz.sim.history.world_cut import WorldCut
from steelviz.sim.inputs.records import Checkpoint, StepRecord
from steelviz.sim.model.world_layout import WorldLayout
from steelviz.sim.run import Run
from steelviz.sim.settings.options import Settings
from steelviz.sim.settings.overrides import is_edit
from steelviz.sim.state.mutations import Configure
from steelviz.sources.worlds.copies import can_copy_anew, few_copies, renumbered
from steelviz.sources.worlds.opening import RunMaker


class FewWorlds(NamedTuple):
    run: Run
    narrow: Callable[[Settings], Settings]  # turns settings for all worlds into those for these


def trial_runs(
    run: Run, subsets: Sequence[Sequence[int]], progress: Progress | None = None
) -> list[FewWorlds] | None:
    """Return a run of each subset of worlds, at its start, whose forks do what the run's would.

    That is None where they would not: where the user has changed the model on the way or dragged a
    body, or where one controller drives all worlds.
    """
    if can_copy_anew(run):
        with suppress(InputError):  # a random edit that has no name in a single world
            return [FewWorlds(few_copies(run, w), partial(renumbered, worlds=w)) for w in subsets]
    is_open_loop, scene = run.capabilities.replays_inputs, run.scene
    if not is_open_loop and (scene.on_step or scene.on_frame):
        return None
    branch, whole = run.branch, run
    steps: Iterator[StepRecord] = (step for block in branch.blocks for step in block.steps)
    if branch.blocks and branch.first == run.start and run.model_since == branch.first:
        start = branch.blocks[0].checkpoint
    else:
        try:
            whole = run.fork(run.start, budget=0)
        except InputError:  # its inputs are no longer kept
            return None
        start = whole.simulation.checkpoint()
        steps = _taken_again(whole, start, branch.last, progress)
    geometry = whole.geometry
    if geometry.bodies.label != run.geometry.bodies.label:
        return None
    layout = WorldLayout(whole.simulation.mirror.model)
    cuts = [WorldCut(whole.simulation, layout, worlds, start) for worlds in subsets]
    for step in steps:
        mutations = step.before + step.after
        is_edited = any(isinstance(each, Configure) and each.flags for each in mutations)
        is_dragged = not is_open_loop and any(not isinstance(m, Configure) for m in mutations)
        if is_edited or is_dragged or whole.geometry is not geometry:
            return None
        for cut in cuts:
            cut.add(step)
    runs = (RunMaker(whole, cut).run() for cut in cuts)
    return [FewWorlds(few, partial(_fitting, few)) for few in runs]


def _fitting(run: Run, settings: Settings) -> Settings:
    fits = run.simulation.editor.fits
    return {name: value for name, value in settings.items() if not is_edit(name) or fits(name)}


def _taken_again(
    fork: Run, start: Checkpoint, last: int, progress: Progress | None
) -> Iterator[StepRecord]:
    """Yield the records of steps that history does not hold, by taking them in a fork."""
    done = start.mutations
    while fork.step_count < last and fork.stopped is None:
        if progress:
            progress("Recording the controls", fork.step_count, last)
        fork.advance()
        simulation = fork.simulation
        state, solve = simulation.mirror.read_state(), simulation.solve
        reached = start.moment._replace(clock=simulation.clock.reading(), state=state)
        yield StepRecord(solve.mutations[len(done) :], solve.contacts, False, (), reached)
        done = ()
