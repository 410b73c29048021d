"""Carries out the commands for playing, seeking, forks and engines."""

from steelviz.protocol.commands.playback import (
    CloseFork,
    CompareForks,
    ForkAsTrial,
    ForkRun,
    Pause,
    Play,
    PlayUpTo,
    Reset,
    Seek,
    SetLoop,
    SetSpeed,
    ShiftSpeed,
    StepBack,
    SwitchBranch,
    SwitchEngine,
    TakeSteps,
    TogglePlay,
    Trace,
)
from steelviz.protocol.state import SPEEDS
from steelviz.session.context import Context, handle

_STRIDE = 16  # steps between two reports of progress


@handle.register
def play(command: Play, context: Context) -> None:
    context.player.play()


@handle.register
def pause(command: Pause, context: Context) -> None:
    context.player.pause()


@handle.register
def toggle_play(command: TogglePlay, context: Context) -> None:
    context.player.toggle(context.indices(command.branching))


@handle.register
def take_steps(command: TakeSteps, context: Context) -> None:
    context.player.step(context.index(command.run), command.count)


@handle.register
def reset(command: Reset, context: Context) -> None:
    context.player.reset()


@handle.register
def set_speed(command: SetSpeed, context: Context) -> None:
    context.player.set_speed(command.speed)


@handle.register
def shift_speed(command: ShiftSpeed, context: Context) -> None:
    index = SPEEDS.index(context.player.pacer.speed) + command.notches
    context.player.set_speed(SPEEDS[min(max(index, 0), len(SPEEDS) - 1)])


@handle.register
def set_loop(command: SetLoop, context: Context) -> None:
    context.player.set_loop(command.times)


@handle.register
def trace(command: Trace, context: Context) -> None:
    context.player.traced = command.run


@handle.register
def seek(command: Seek, context: Context) -> None:
    context.player.seek(context.index(command.run), command.step_count)


@handle.register
def step_back(command: StepBack, context: Context) -> None:
    context.player.step_back(context.index(command.run), command.count)


@handle.register
def play_up_to(command: PlayUpTo, context: Context) -> None:
    run, wanted = context.run(command.run), command.step_count
    if run.timeline.last >= wanted or run not in context.player.session.live_runs:
        return
    context.player.pause()
    run.seek(run.timeline.last)
    try:
        while (left := wanted - run.step_count) > 0 and not run.stopped and run.steps_left != 0:
            context.progress("Playing up to that step", run.step_count, wanted)
            run.advance(min(left, _STRIDE))
    finally:
        context.player.stand_at(context.index(command.run))


@handle.register
def switch_branch(command: SwitchBranch, context: Context) -> None:
    context.player.switch_branch(context.index(command.run), command.branch)


@handle.register
def fork_run(command: ForkRun, context: Context) -> None:
    variant = context.index(command.run)
    context.player.fork(variant, command.step, command.settings, command.engine, command.with_pulls)


@handle.register
def close_fork(command: CloseFork, context: Context) -> None:
    context.player.close_fork(context.index(command.run))


@handle.register
def compare_forks(command: CompareForks, context: Context) -> None:
    context.player.session.compare_forks()


@handle.register
def switch_engine(command: SwitchEngine, context: Context) -> None:
    context.player.switch_engine(command.engine)


@handle.register
def fork_as_trial(command: ForkAsTrial, context: Context) -> None:
    context.player.fork_as_trial(context.index(command.run), command.settings)
