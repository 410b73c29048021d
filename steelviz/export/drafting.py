"""Makes an export in memory, and tries it before any file of the user's is written.

1. Each edit is written, or set aside with the reason.
2. The draft is opened from a temporary folder. A value that the file derives from an edited one,
   such as a damping from a ratio, is then written too, so that it stays as in the edited run.
3. What was set aside is applied to that run, and the two are compared.
"""

from collections import defaultdict
from collections.abc import Callable, Collection
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from numpy.typing import NDArray

from steelviz.export import check, python_lines
from steelviz.export.edits import GAINS, Edit, EditedModel
from steelviz.export.results import ExportCheck, ExportReport, LeftOut
from steelviz.export.saving import Draft, check_unchanged
from steelviz.export.source import ExportSource
from steelviz.export.writer import CannotHoldError, Writer
from steelviz.formats.suffixes import POLICIES
from steelviz.sim.data.progress import Progress
from steelviz.sim.errors import InputError
from steelviz.sim.model.mjspec.conversion import decimal
from steelviz.sim.run import Run
from steelviz.sim.settings.options import Settings
from steelviz.sim.settings.overrides import COLLIDE, exactness
from steelviz.sim.stepping.spec import JOINT_FRICTION
from steelviz.sources.robots.groups import IMPORT
from steelviz_scenes import Scene
from steelviz_solver import OPTIONS, Value

_CLOSE = 1e-4  # m
_CLOSE_FOR_A_SCENE = 1e-3  # m; MuJoCo writes six digits, and the importer chooses its own gaps
_NUDGE, _ABOVE_NOISE = 1e-5, 10.0  # m/s² of gravity, and how many times its effect is a difference
_NUDGES = ((1, 1, 1), (-1, 1, -1), (1, -1, -1))
_NOT_IN_FILES = {  # a joint's fields
    **dict.fromkeys(("target", "target_velocity"), "it is a control, and no part of the model"),
    "rest": "steelviz does not write a spring's rest position into a robot's file",
    "cone_angle": "steelviz does not write a ball joint's limit",
}
_SAID_BY_A_SCENE = (  # in MuJoCo's terms
    *("enable_joint_limits", "enable_joint_friction", "enable_angular_friction"),
    "friction_combine",
)
_ROOM = "_max"  # ends the name of a capacity, which changes no motion while it suffices


def draft_of(
    source: ExportSource, target: Path | None = None, progress: Progress = lambda *_: None
) -> Draft:
    """Return an export with its report. `target` is where it will go, if that is known."""
    with TemporaryDirectory(prefix="steelviz-") as folder:
        return _Drafting(source, Path(folder), progress).finish(target)


class _Drafting:
    def __init__(self, source: ExportSource, folder: Path, progress: Progress) -> None:
        self._source, self._folder, self._progress = source, folder, progress
        check_unchanged(source.robot)
        progress("Writing the edits", 0, 0)
        self._left_out: dict[str, LeftOut] = {}
        self._edited = EditedModel(self._first_run())
        self._writer = _writer_for(source, self._edited)
        self._written: list[str] = []  # the options
        self._refused: dict[Edit, str] = {}
        self._given: dict[str, Value] = {}  # to the export, beside what its file says
        self._given_later: dict[str, Value] = {}  # likewise, once it has been opened
        self._followed: dict[str, Value] = {}  # by the edited run: what an import chooses anew
        for edit in self._edited.edits:
            if reason := self._refusal(edit):
                self._refused[edit] = reason
        self._write_options()

    def finish(self, target: Path | None) -> Draft:
        source, writer = self._source, self._writer
        reopened = self._reopen()
        if source.robot is not None and self._keep_derived(reopened):
            reopened = self._reopen()
        outcome = self._check(self._complete(reopened))
        own = source.robot.path.absolute() if source.robot else Path(source.scene.id).absolute()
        name = f"{own.name.split('.')[0]}{'_edited' * bool(source.robot)}{writer.suffixes[0]}"
        shown = target or (own.with_name(name) if writer.why_not_replace else own)
        held = {edit.setting for edit in self._edited.edits if edit not in self._refused}
        left_out = tuple(self._left_out.values())
        report = ExportReport(
            format=writer.format,
            file_name=name,
            written=(*sorted(held, key=exactness), *self._written),
            left_out=left_out,
            python=python_lines.script_of([each.python for each in left_out]),
            notes=(*writer.notes, *([] if target == own else writer.notes_for(shown))),
            difference=writer.difference(shown),
            replaces=tuple(str(each.path) for each in writer.replacements()),
            why_not_replace=writer.why_not_replace,
            check=outcome,
        )
        return Draft(source, writer, report, own, self._verifier(reopened))

    def _first_run(self) -> Run:
        """Start the edited run, without the edits that one world of this scene cannot take."""
        source, edits = self._source, dict(self._source.edits)
        reasons = {name: source.why_unused(name) for name in edits}
        try:
            run = source.start(
                {**source.options, **{n: v for n, v in edits.items() if not reasons[n]}}
            )
        except InputError:
            fits = source.start(source.options).simulation.editor.fits
            absent = "it is for an added body or for one of several worlds"
            reasons = {name: why or ("" if fits(name) else absent) for name, why in reasons.items()}
            run = source.start(
                {**source.options, **{n: v for n, v in edits.items() if not reasons[n]}}
            )
        for name in filter(reasons.get, edits):
            self._leave_out(
                name, edits[name], reasons[name], python_lines.of_a_run(name, edits[name])
            )
        return run

    def _refusal(self, edit: Edit) -> str:
        """Write an edit. Return the reason if that cannot be done."""
        controller = self._source.controller if self._source.robot else None
        is_policy = controller is not None and controller.path.suffix.lower() in POLICIES
        if is_policy and edit.kind == "joint" and edit.key in (*GAINS[:2], "start"):
            return "the policy brings its own servos and start pose"
        if edit.key == "cone_angle" or (self._source.robot and edit.key in _NOT_IN_FILES):
            return _NOT_IN_FILES[edit.key]
        try:
            self._writer.write(edit)
        except CannotHoldError as error:
            return str(error)
        return ""

    def _write_options(self) -> None:
        source, run = self._source, self._edited.run
        kind, controls = source.spec.kind, {c.name: c for c in source.scene.controls}
        options = dict(source.options)
        held = {(e.kind, e.key) for e in self._edited.edits if e not in self._refused}
        if options.get(JOINT_FRICTION) and ("joint", "friction") in held:
            del options[JOINT_FRICTION]  # the import of the new file turns it on
        if source.robot is None:  # `_options_for` has Steel's, once it knows what the import sets
            options = {name: value for name, value in options.items() if name == "dt"}
            options |= {n: run.settings[n] for n in kind.options if not kind.takes_steel_options}
        for name, value in options.items():
            is_mujocos = not kind.takes_steel_options and name in ("dt", *kind.options)
            line = python_lines.of_mujocos_option if is_mujocos else python_lines.of_steels_option
            try:
                if name == "dt":
                    self._writer.set_step(run.dt)
                elif is_mujocos:
                    self._writer.set_option(name, value)
                elif name in controls:
                    what = "switch of the import" if controls[name].group == IMPORT else "control"
                    raise CannotHoldError(f"it is a {what}, and no part of the model")
                else:
                    raise CannotHoldError("a robot's file has none of Steel's options")
            except CannotHoldError as error:
                self._given[name] = value
                self._leave_out(name, value, str(error), line(name, value))
            else:
                self._written += [name] if name in source.options else []

    def _reopen(self) -> EditedModel:
        self._progress("Opening the export", 0, 0)
        path = (
            self._folder / f"export_{len(list(self._folder.iterdir()))}{self._writer.suffixes[0]}"
        )
        path.write_bytes(self._writer.content(path))
        try:
            scene = self._source.reopened(path)
            return EditedModel(self._source.run_of(scene, self._options_for(scene)))
        except InputError as error:
            cause = str(error).replace(str(path), "the export")
            raise InputError(f"nothing was written, as it would not open: {cause}") from error

    def _options_for(self, scene: Scene) -> Settings:
        """Return the options for a run of the export. It keeps the switches of the import."""
        settings, controls = self._edited.run.settings, {c.name: c for c in scene.controls}
        if self._source.robot is None:
            return self._options_for_a_scene(scene)
        own = {control.name for control in self._source.scene.controls}
        options = {n: settings[n] for n, c in controls.items() if c.group == IMPORT and n in own}
        for name, value in self._given.items():
            if name in controls and isinstance(value, float):  # an edited limit may bound it
                options[name] = min(max(value, controls[name].low), controls[name].high)
                self._followed |= {name: options[name]} if options[name] != value else {}
            elif name in controls or name not in own:
                options[name] = value
        return options

    def _options_for_a_scene(self, scene: Scene) -> Settings:
        """Return, and list, the scene's options that an import of its MJCF would not choose."""
        run, options = self._edited.run, dict[str, Value]()
        for name, option in OPTIONS.items() if run.spec.kind.takes_steel_options else ():
            value, is_said = run.settings[name], name in _SAID_BY_A_SCENE or name.endswith(_ROOM)
            if not is_said and value != scene.settings.get(name, option.default):
                options[name], line = value, python_lines.of_steels_option(name, value)
                self._leave_out(name, value, "a robot's file has none of Steel's options", line)
        if any(control.name == "floor" and control.default for control in scene.controls):
            why = "steelviz adds a floor to a file that has none"
            self._leave_out("floor", False, why, python_lines.of_a_run("floor", False))
        return options | {"floor": False}

    def _keep_derived(self, reopened: EditedModel) -> bool:
        """Write each value that has changed with no edit of its own. Say whether there was one."""
        edited, kept = self._edited, []
        for mismatch in self._side_effects(reopened):
            if mismatch.edit.key != "start" and not self._refusal(mismatch.edit):
                kept.append(edited.name(mismatch.edit))
        if kept:
            self._writer.note(
                "The file would work these out anew from the edits, so they are written as they "
                f"were: {_listed(kept)}."
            )
        return bool(kept)

    def _side_effects(self, reopened: EditedModel) -> list[check.Mismatch]:
        own = {(edit.array, edit.entry) for edit in self._edited.edits if edit.kind != COLLIDE}
        own |= {("body_inertia", entry) for array, entry in own if array == "body_mass"}
        found = check.mismatches(self._edited, reopened)
        return [each for each in found if (each.edit.array, each.edit.entry) not in own]

    def _complete(self, reopened: EditedModel) -> EditedModel:
        """Give the export what was left out of it, and list that."""
        edited, run = self._edited, reopened.run
        self._drop_needless(reopened)
        groups: dict[str, list[Edit]] = defaultdict(list)
        for edit in self._refused:
            groups[edit.setting].append(edit)
        held = {(edit.kind, edit.key) for edit in edited.edits if edit not in self._refused}
        changes: dict[str, Value] = {}
        for name, edits in sorted(groups.items(), key=lambda group: exactness(group[0])):
            value, is_whole = edited.run.settings[name], (edits[0].kind, edits[0].key) not in held
            changes |= dict.fromkeys([name] if is_whole else map(edited.name, edits), value)
            is_part = any(e.setting == name and e not in self._refused for e in edited.edits)
            reason = "; ".join(dict.fromkeys(self._refused[edit] for edit in edits))
            line = python_lines.of_edits(edited, edits)
            self._leave_out(
                name, value, reason, line, tuple(map(edited.label, edits)) if is_part else ()
            )
        changes = {n: value for n, value in changes.items() if run.simulation.editor.fits(n)}
        if self._source.robot is not None:
            changes |= self._follow_the_import(reopened)
        else:
            changes |= self._list_restitution(reopened)
        self._given_later = changes
        if changes:
            reopened = EditedModel(self._source.run_of(run.scene, {**run.settings, **changes}))
        if self._source.robot is None:
            self._list_damping(reopened)
        return reopened

    def _list_restitution(self, reopened: EditedModel) -> Settings:
        """Return, and list, the restitution that a scene's shapes have with no edit."""
        edited, array, found = self._edited, "shape_material_restitution", dict[str, Value]()
        if array in edited.run.spec.kind.ignores:
            return found
        for shape in np.flatnonzero(edited.now(array) * edited.geometry.shapes.collides).tolist():
            name, value = (
                f"shape:{edited.labels('shape')[shape]}:restitution",
                edited.number(array, shape),
            )
            if not edited.is_edited(array, shape) and reopened.run.simulation.editor.fits(name):
                found[name], line = value, python_lines.of_a_run(name, value)
                self._leave_out(name, value, "MuJoCo has no restitution", line)
        return found

    def _list_damping(self, reopened: EditedModel) -> None:
        """Give the export Steel's damping of free bodies, and list it."""
        edited, places = self._edited, {n: i for i, n in enumerate(self._edited.labels("body"))}
        if not (edited.run.spec.kind.takes_steel_options and "free" in edited.geometry.joints.kind):
            return
        bodies = [places.get(label, -1) for label in reopened.labels("body")]
        for name in ("rigid_body_linear_damping", "rigid_body_angular_damping"):
            with suppress(LookupError):  # a script's model may lack it
                rates = decimal(np.append(edited.built(f"steel.{name}"), np.float32(0.0))[bodies])
                if rates.any():
                    check.given(reopened.run, {f"steel.{name}": rates})
                    call = (
                        f"fill_({rates[0]})"
                        if len(set(rates)) == 1
                        else f"assign({rates.tolist()})"
                    )
                    why = "MuJoCo cannot slow a free body at a rate that is the same for any mass"
                    line = f"model.steel.{name}.{call}"
                    self._leave_out(f"steel:{name}", float(rates.max()), why, line)

    def _drop_needless(self, reopened: EditedModel) -> None:
        """The floor that steelviz adds takes its friction from the file, and so may follow it."""
        differing = {
            each.edit.entry
            for each in check.mismatches(self._edited, reopened)
            if each.edit.key == "friction" and each.edit.kind == "shape"
        }
        for edit in list(self._refused):
            if (edit.kind, edit.key) == ("shape", "friction") and edit.entry not in differing:
                del self._refused[edit]

    def _follow_the_import(self, reopened: EditedModel) -> Settings:
        """Give the edited run what steelviz chooses anew for the new file.

        Return the options that the export needs instead, since they say what an edit means.
        """
        edited, kept, told = self._edited, {}, []
        for name in edited.run.spec.kind.options.keys() | {"rigid_contact_max"}:
            ours, theirs = edited.run.settings[name], reopened.run.settings[name]
            if ours == theirs or name in self._written:
                continue
            if name.endswith("_combine"):
                kept[name], why = ours, f"steelviz would choose {theirs!r} for the new file"
                self._leave_out(name, ours, why, python_lines.of_steels_option(name, ours))
            else:
                self._followed[name] = theirs
                told += [] if name.endswith(_ROOM) else [f"{name}={theirs}"]
        robot = self._source.robot
        assert robot is not None
        servos = enumerate(robot.setup(edited.run.settings).actuators)
        held = {a.dofs[0]: robot.driver.actuator_names.get(i) for i, a in servos if a.is_ours}
        for edit, _, found in self._side_effects(reopened):
            is_our_servo = edit.kind == "joint" and edit.key in GAINS and edit.entry in held
            if is_our_servo or edit.key in ("gap", "start"):
                self._followed[edited.name(edit)] = float(found[0])
                control = held.get(edited.dofs(edit.part)[0]) if edit.key == "start" else None
                if control and edited.run.settings["hold_pose"] and control not in self._given:
                    self._followed[control] = float(found[0])
                told += {"gap": [], "start": [f"the start of {edited.label(edit)}"]}.get(
                    edit.key, ["the gains of `hold_pose`"]
                )
        if told:
            self._writer.note(
                "steelviz chooses these anew for the new file, so the check gives them to the "
                f"edited run too: {_listed(sorted(set(told)))}."
            )
        return kept

    def _check(self, reopened: EditedModel) -> ExportCheck:
        source, edited, progress = self._source, self._edited, self._progress
        settings = {**edited.run.settings, **self._followed}
        if self._followed:
            edited = EditedModel(source.start(settings))
        differences = []
        if source.robot is not None:
            differences = [check.described(edited, m) for m in check.mismatches(edited, reopened)]
            differences += check.other_differences(edited, reopened)
            options = (n for n in self._written if reopened.run.settings[n] != settings[n])
            differences += [f"{n} is {reopened.run.settings[n]}" for n in options if n != "dt"]
        derived = check.derived_arrays(edited, reopened) if source.robot else {}
        self._note_derived(derived)
        theirs = set(reopened.labels("body"))
        bodies = [label for label in edited.labels("body") if label in theirs]
        steps, dt = check.steps_for(edited.run), edited.run.dt
        if not np.isclose(reopened.run.dt, dt, 1e-9, 0.0):
            differences.append(f"dt is {reopened.run.dt:g}, and not {dt:g}")
        wanted = check.motion(
            check.given(edited.run, derived), bodies, steps, progress, "Running the edited model"
        )

        def apart(run: Run, what: str) -> NDArray[np.float64]:
            return check.distances(wanted, check.motion(run, bodies, steps, progress, what))

        strayed = apart(reopened.run, "Running the export")
        close, noise = _CLOSE if source.robot else _CLOSE_FOR_A_SCENE, np.zeros_like(strayed)
        is_far = bool((strayed > close).any())
        calm = {name: value for name, value in settings.items() if not name.startswith("world:")}
        for signs in _NUDGES:  # one may by chance set off less than rounding did
            if (strayed > close + _ABOVE_NOISE * noise).any():
                gravity = (edited.now("gravity")[0] + _NUDGE * np.array(signs)).tolist()
                nudged = {f"world:*:gravity_{x}": g for x, g in zip("xyz", gravity, strict=True)}
                twin = check.given(source.start(calm | nudged), derived)
                noise = np.maximum(noise, apart(twin, "Measuring the noise"))
        without = None
        has_edits = bool(self._written) or len(self._refused) < len(self._edited.edits)
        if source.robot is not None and has_edits and "dt" not in self._written:
            plain = {n: settings[n] for n in (*self._given, *self._given_later) if n in settings}
            without = float(apart(source.start(plain), "Running the source").max(initial=0.0))
        return ExportCheck(
            passed=not differences and bool((strayed <= close + _ABOVE_NOISE * noise).all()),
            seconds=max(len(strayed) - 1, 0) * dt,
            distance=float(strayed.max(initial=0.0)),
            distance_without=without,
            noise_floor=float(noise.max()) if is_far else None,
            differences=tuple(differences),
            has_additions=bool(self._left_out),
        )

    def _note_derived(self, arrays: Collection[str]) -> None:
        if arrays:
            what = {"the drag of a fluid" if ".drag_" in name else "softness" for name in arrays}
            self._writer.note(
                f"As in MuJoCo, the new file has {' and '.join(sorted(what))} to suit its edits, "
                "which a run keeps as it was opened. The check gives the edited run the new values."
            )

    def _verifier(self, tried: EditedModel) -> Callable[[Path], list[str]]:
        """Return a function that says how a written file differs from the draft that was tried."""

        def differences(path: Path) -> list[str]:
            scene = self._source.reopened(path)
            found = EditedModel(self._source.run_of(scene, self._options_for(scene)))
            texts = [check.described(tried, each) for each in check.mismatches(tried, found)]
            return texts + check.other_differences(tried, found)

        return differences

    def _leave_out(
        self, name: str, value: Value, reason: str, python: str, parts: tuple[str, ...] = ()
    ) -> None:
        self._left_out[name] = LeftOut(name, value, reason, python, parts)


def _writer_for(source: ExportSource, edited: EditedModel) -> Writer:
    """Only the writer that is needed is loaded, with its libraries."""
    if (robot := source.robot) is None:
        from steelviz.export.scene import SceneWriter

        return SceneWriter(edited)
    if robot.format == "MJCF":
        from steelviz.export.mjcf.writer import MjcfWriter

        return MjcfWriter(robot, edited)
    if robot.format == "USD":
        from steelviz.export.usd.writer import UsdWriter

        return UsdWriter(robot, edited)
    from steelviz.export.urdf import UrdfWriter

    return UrdfWriter(robot, edited)


def _listed(names: list[str]) -> str:
    return ", ".join(names[:4]) + (f", and {len(names) - 4} more" if names[4:] else "")
