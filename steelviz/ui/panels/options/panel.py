"""Every option of the focused variant, by group."""

from collections.abc import Iterator
from contextlib import contextmanager

from PySide6.QtCore import QEvent, Qt
from PySide6.QtWidgets import QApplication, QCheckBox, QFrame, QWidget

from steelviz.protocol.state import SessionState, VariantState
from steelviz.ui.panels.options.toolbar import CopyWarnings, OptionTools
from steelviz.ui.widgets.basic import (
    Button,
    Choice,
    Scroller,
    SearchField,
    Text,
    button_text,
    column,
    padded,
    row,
    tip,
)
from steelviz.ui.widgets.option_editor import OptionEditor
from steelviz.ui.widgets.panel import Panel
from steelviz.ui.widgets.theme import icon, variant_dot
from steelviz.workbench.panels.options import (
    MODEL_EDITS,
    OptionFilter,
    shown_options,
    starts_folded,
)
from steelviz.workbench.text.search import grouped_options
from steelviz.workbench.workbench import Workbench
from steelviz_solver import Option


class OptionsPanel(Panel):
    def __init__(self, bench: Workbench) -> None:
        super().__init__(bench)
        self.filter = OptionFilter()
        self.editors: dict[str, OptionEditor] = {}
        self.headings: dict[str, Button] = {}
        self._options: dict[str, Option] = {}
        self._coming: dict[str, OptionEditor] = {}  # made, and not yet on the page
        self._shown: object = None
        self._opening = 0
        self._wanted: str | None = None  # the option that is to get the keyboard

        self.target = Choice("The variant that the panels show and that edits go to ([ and ])")
        self.target.setSizeAdjustPolicy(
            Choice.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon
        )
        self.edit_all = QCheckBox("Apply edits to all variants")
        self.edit_all.setToolTip("Send each edit to every variant, and not only to this one")
        self.edit_all.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.revert_all = Button(tooltip="Take every edited option back to the variant's own value")
        self.revert_all.setIcon(icon("undo-variant", "edited"))
        self.search = SearchField("Search options", "Find options by name or help (Ctrl+F)")
        self.only_changed = Button(
            "filter-variant", "Show only what you changed (amber) or the scene sets (blue)"
        )
        self.show_help = Button("help-circle-outline", "Show each option's help under it")
        self.warnings = CopyWarnings()
        self.tools = OptionTools(bench, self._show_warnings)
        self.tools.save_preset.triggered.connect(self.reveal_wanted)
        self.menu_actions = {"Edit": self.tools.menu_actions}
        self.scroller = Scroller()
        self._page = padded(column(self.warnings, None), down=0)
        self._page.setSpacing(4)
        self.scroller.show_page(self._page)
        self._nothing = Text("No option matches.", "muted")

        head = QFrame()
        head.setObjectName("edit_target")
        targets = row(Text("Editing"), self.target, stretch=self.target)
        lines = column(targets, row(self.edit_all, None, self.revert_all), self.tools)
        lines.setSpacing(3)
        head.setLayout(padded(lines, down=5))
        tools = padded(row(self.search, self.only_changed, self.show_help), down=0)
        self.setLayout(column(head, tools, padded(row(self._nothing), down=0), self.scroller))
        self._nothing.hide()
        self.revert_all.hide()
        self.edit_all.setMinimumHeight(self.revert_all.sizeHint().height())
        self.setEnabled(False)

        self.target.activated.connect(bench.set_focus)
        self.edit_all.toggled.connect(self._set_edit_all)
        self.revert_all.clicked.connect(bench.editor.revert_all)
        self.filter.changed.connect(self._filter)
        self.search.textChanged.connect(lambda text: setattr(self.filter, "query", text))
        for switch, name in ((self.only_changed, "only_changed"), (self.show_help, "with_help")):
            switch.setCheckable(True)
            switch.toggled.connect(lambda on, name=name: setattr(self.filter, name, on))

    def go_to(self, name: str) -> None:
        """Show one option, with the keyboard in its field."""
        self.reveal_wanted.emit()
        self.only_changed.setChecked(False)
        self.search.setText(name)
        self._wanted, self._shown = name, None
        self.refresher.soon()

    def rebuild(self, snapshot: SessionState) -> None:
        if snapshot.opening != self._opening:
            self._opening = snapshot.opening
            self.warnings.hide()
            self.scroller.verticalScrollBar().setValue(0)
        self.setEnabled(True)
        self.target.clear()
        for index, variant in enumerate(snapshot.variants):
            self.target.addItem(variant_dot(index), variant.title)
        self.edit_all.setChecked(False)
        self.edit_all.setEnabled(len(snapshot.variants) > 1)
        self._shown = None

    def show_variant(self, variant: VariantState) -> None:
        bench = self.bench
        if bench.editor.editing:  # the editors are ahead of the snapshot
            self._shown = None
            return
        titles = [other.title for other in bench.snapshot.variants]
        state = (bench.focus, titles, bench.notices, bench.editor.edit_all, variant.frame.settings)
        if state == self._shown:
            return
        if (options := shown_options(variant)) != self._options:
            if not self.work_through(self._make_editors(options, variant)):
                self._shown = None
                return
            self._arrange(options)
        self._shown = state
        for index, title in enumerate(titles):
            self.target.setItemText(index, title)
            self.target.setItemData(index, tip(title), Qt.ItemDataRole.ToolTipRole)
        self.target.setCurrentIndex(bench.focus)
        self.revert_all.setVisible(bench.editor.can_revert)
        for editor in self.editors.values():
            editor.show_variant(variant)
        with self._one_layout():
            if not self.work_through(self._show_matches()):
                self._shown = None
        if self._shown and self._wanted:
            if wanted := self.editors.get(self._wanted):
                self.scroller.ensureWidgetVisible(wanted)
                wanted.input.setFocus(Qt.FocusReason.TabFocusReason)  # which selects its text
            self._wanted = None

    def _make_editors(self, options: dict[str, Option], variant: VariantState) -> Iterator[None]:
        """Those that it lacks, one at a time. The solver's are the same for every scene."""
        for name, option in options.items():
            known = self._coming.get(name) or self.editors.get(name)
            if known and known.option == option:
                continue
            if name in self._coming:
                self._coming[name].deleteLater()
            editor = self._coming[name] = OptionEditor(self.bench, option, self.scroller.widget())
            editor.hide()
            editor.show_variant(variant)
            editor.ensurePolished()
            editor.sizeHint()  # lays its text out now
            yield

    def _arrange(self, options: dict[str, Option]) -> None:
        before, made = [*self.editors.values(), *self._coming.values()], self.editors | self._coming
        for widget in (*self.editors.values(), *self.headings.values()):
            self._page.removeWidget(widget)  # after takeAt, Qt would keep its old height
        self._options, self.editors, self._coming = options, {}, {}
        groups = grouped_options(options.values())
        for group in sorted(groups, key=lambda name: name != MODEL_EDITS):
            members = groups[group]
            unfolded = not starts_folded(members[0])
            self._append(self.headings.get(group) or self._add_heading(group, unfolded))
            for option in members:
                self.editors[option.name] = made[option.name]
                self._append(made[option.name])
        for editor in before:
            if self.editors.get(editor.option.name) is not editor:
                editor.hide()
                editor.deleteLater()

    def _append(self, widget: QWidget) -> None:
        self._page.insertWidget(self._page.count() - 1, widget)  # before the gap at the end

    def _add_heading(self, group: str, unfolded: bool) -> Button:
        heading = self.headings[group] = Button(tooltip="Fold or unfold this group", role="group")
        heading.with_text().setText(button_text(group))
        heading.setCheckable(True)
        heading.setChecked(unfolded)
        heading.toggled.connect(self._filter)
        return heading

    def _show_warnings(self, warnings: tuple[str, ...]) -> None:
        self.warnings.show_warnings(warnings)
        if warnings:
            self.reveal_wanted.emit()
            self.scroller.verticalScrollBar().setValue(0)

    def _set_edit_all(self, wanted: bool) -> None:
        self.bench.editor.edit_all = wanted

    def _filter(self) -> None:
        with self._one_layout():
            list(self._show_matches())

    @contextmanager
    def _one_layout(self) -> Iterator[None]:
        self._page.setEnabled(False)  # or each editor that appears would lay out all the others
        yield
        self._page.setEnabled(True)
        self._page.invalidate()
        # Now, or the page would be painted once with all its lines squeezed into its old height.
        QApplication.sendEvent(self.scroller, QEvent(QEvent.Type.LayoutRequest))

    def _show_matches(self) -> Iterator[None]:
        """Only an editor's appearing takes long."""
        searching = self.filter.searching
        found = [
            editor
            for editor in self.editors.values()
            if self.filter.admits(editor.option, editor.stands_out)
        ]
        groups = {editor.option.group for editor in found}
        unfolded = {name for name, head in self.headings.items() if searching or head.isChecked()}
        for group, heading in self.headings.items():
            heading.setIcon(icon("chevron-down" if group in unfolded else "chevron-right", "muted"))
            heading.setVisible(group in groups)
        self._nothing.setVisible(not groups)
        shown = [editor for editor in found if editor.option.group in unfolded]
        for editor in set(self.editors.values()).difference(shown):
            editor.hide()
        for editor in shown:
            editor.show_help(self.filter.with_help)
            if editor.isHidden():
                editor.show()
                yield
