"""Works the window as a person does. Events enter at the native window, and Qt routes them."""

import numpy as np
from PySide6.QtCore import QEvent, QPoint, QPointF, Qt, QTimer
from PySide6.QtGui import QHelpEvent, QImage, QKeySequence
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QMessageBox, QTabBar, QToolTip

from steelviz.ui.widgets.refresher import Refresher
from steelviz.workbench.shell.layouts import Arrangement
from steelviz.workbench.shell.panel_list import PANELS, Home
from workbench import served

PATIENCE = round(1000 * served.PATIENCE)  # ms
LEFT, RIGHT = Qt.MouseButton.LeftButton, Qt.MouseButton.RightButton
PLAIN, CTRL = Qt.KeyboardModifier.NoModifier, Qt.KeyboardModifier.ControlModifier
ALL_PANELS = Arrangement(
    left=(("Scenes", "Model", "Signals"), ("Lesson",)),
    right=(("Options", "Sandbox", "Controller"), ("Selection",)),
    bottom=tuple(name for name, info in PANELS.items() if info.home is Home.TOOLS),
    widths=(230, 296),
    upper_share=0.6,
)


class User:
    def __init__(self, qtbot, window):
        self.qtbot, self.window, self.bench = qtbot, window, window.bench

    @property
    def frame(self):
        return self.bench.variant.frame

    def until(self, condition):
        self.qtbot.waitUntil(lambda: bool(condition()), timeout=PATIENCE)

    def settle(self):
        """Wait until the simulation has done all that was asked, and the panels show it."""
        self.refresh()
        bench = self.bench
        for _ in range(4):  # an answer may lead to another command
            # In play the panels never stop asking, so wait only for what has been sent so far.
            self.until(
                lambda sent=bench.link.sent: (
                    bench.snapshot.handled >= (sent if bench.snapshot.playing else bench.link.sent)
                )
            )
        self.refresh()
        for _ in range(3):  # a layout's change reaches its parent's one round later
            QApplication.processEvents()
        viewport = self.window.viewport
        for _ in range(2):  # the picture that is under way, and then one of the present
            if not (viewport.is_current or self.bench.snapshot.playing):
                self.qtbot.waitSignal(viewport.frameSwapped, timeout=PATIENCE).wait()

    def refresh(self):
        """Give each widget that has been told of a change its turn now, until none has been."""
        QApplication.processEvents()
        refreshers = self.window.findChildren(Refresher)
        for refresher in refreshers:
            if refresher.isActive():  # in play, it might wait for its turn
                refresher.now()
        while due := [each for each in refreshers if each.isActive() and not each.interval()]:
            for refresher in due:
                refresher.now()

    def activate(self, window=None):
        """With no window manager, nothing else hands a window the keyboard."""
        window = window or self.window
        self.until(window.windowHandle().isExposed)
        window.activateWindow()
        self.until(window.isActiveWindow)

    def open_all_panels(self):
        window = self.window
        window.docks.arrange(ALL_PANELS)
        window.resizeDocks([window.docks["Rows"]], [212], Qt.Orientation.Vertical)
        window.layouts.save_as_own()

    def play_for(self, seconds):
        """Of simulated time."""
        self.settle()
        end = self.frame.time + seconds
        self.until(lambda: self.frame.time >= end or not self.bench.snapshot.playing)
        assert self.bench.snapshot.playing, self.bench.notices

    def open(self, scene_id, paused=False):
        if not self.window.scenes.on_screen:
            self.show_tab("Scenes")
        grid, item = self.window.scenes.grid, self.window.scenes.items[scene_id]
        grid.scrollToItem(item)
        self.click(grid.viewport(), grid.visualItemRect(item).center())
        self.settle()
        if paused:
            self.press("Space")
            self.settle()

    def press(self, keys):
        QTest.keySequence(QApplication.activeWindow().windowHandle(), QKeySequence(keys))

    def type(self, text):
        for letter in text:
            QTest.keyClick(QApplication.activeWindow().windowHandle(), letter)

    def click(self, widget, at=None, double=False):
        assert widget.isVisible()
        click = QTest.mouseDClick if double else QTest.mouseClick
        click(widget.window().windowHandle(), LEFT, PLAIN, self._place(widget, at))

    def drag(self, path, button=LEFT, modifier=PLAIN, release=True, over=None):
        """Through pixels of a widget, by default the viewport."""
        handle = (over or self.window).window().windowHandle()
        points = [self._place(over or self.window.viewport, pixel) for pixel in path]
        QTest.mouseMove(handle, points[0])
        QTest.mousePress(handle, button, modifier, points[0])
        for point in points[1:]:
            QTest.mouseMove(handle, point)
        if release:
            QTest.mouseRelease(handle, button, modifier, points[-1])

    def let_go(self, button=LEFT):
        QTest.mouseRelease(self.window.windowHandle(), button, PLAIN, QPoint(600, 200))

    def scroll(self, widget, notches):
        place = QPointF(self._place(widget, None))
        QTest.wheelEvent(self.window.windowHandle(), place, QPoint(0, 120 * notches))

    def choose(self, box, index):
        self.click(box)
        view = box.view()
        self.until(view.isVisible)
        for _ in range(abs(index - box.currentIndex())):
            QTest.keyClick(view, Qt.Key.Key_Down if index > box.currentIndex() else Qt.Key.Key_Up)
        QTest.keyClick(view, Qt.Key.Key_Return)
        self.settle()

    def pick_from_menu(self, button, *texts):
        """Click the button, and choose an entry of its menu and of each submenu."""
        menu = button.choices
        self.click(button)
        for text in texts:
            self.until(menu.isVisible)
            action = next(a for a in menu.actions() if a.text().replace("&&", "&") == text)
            if len(texts) == 1:
                self.click(menu, menu.actionGeometry(action).center())
            else:  # by key, as Qt's timers open and close a submenu under the mouse
                menu.setActiveAction(action)
                if action.menu() is None:
                    QTest.keyClick(menu, Qt.Key.Key_Return)
            menu = action.menu()
        self.activate()
        self.settle()

    def pick(self, button, text, answer=None):
        """From a button's menu, which keeps the click from returning until it has closed."""
        menu = button.menu()

        def choose():
            entry = next((a for a in menu.actions() if a.text().startswith(text)), None)
            if entry is None:
                menu.close()
            assert entry, [action.text() for action in menu.actions()]
            QTest.mouseClick(menu, LEFT, PLAIN, menu.actionGeometry(entry).center())

        once = Qt.ConnectionType.SingleShotConnection
        menu.aboutToShow.connect(lambda: QTimer.singleShot(0, choose), once)
        self.click(button)
        if answer:
            box = next(box for box in self.window.findChildren(QMessageBox) if box.isVisible())
            self.activate(box)
            self.click(next(choice for choice in box.buttons() if choice.text() == answer))
        self.activate()
        self.settle()

    def tooltip(self, widget, at):
        place = QPoint(round(at[0]), round(at[1]))
        event = QHelpEvent(QEvent.Type.ToolTip, place, widget.mapToGlobal(place))
        QApplication.sendEvent(widget, event)
        text = QToolTip.text()
        QToolTip.hideText()
        return text

    def editor(self, name):
        """An option's editor, scrolled into sight."""
        if not self.window.options.on_screen:
            self.show_tab("Options")
        editor = self.window.options.editors[name]
        self.window.options.scroller.ensureWidgetVisible(editor)
        return editor

    def set_option(self, name, text):
        self.click(self.editor(name).input)
        self.press("Ctrl+A")
        self.type(text)
        self.press("Return")
        self.settle()

    def show_tab(self, name):
        """Click the panel's tab, or its icon on the rail if it has no tab in sight."""
        dock, rail = self.window.docks[name], self.window.rail
        for bar in self.window.findChildren(QTabBar):
            for index in range(bar.count() if bar.isVisible() else 0):
                at = bar.tabRect(index).center()
                is_clear = bar.rect().contains(at) and bar.childAt(at) is None
                if bar.tabText(index) == dock.windowTitle() and bar.count() > 1 and is_clear:
                    self.click(bar, at)
        if not dock.panel.on_screen:
            self.click(rail.widgetForAction(rail.entries[name]))
        self.settle()

    def click_cell(self, view, line, column=2):
        self.click(view.viewport(), view.visualRect(view.model().index(line, column)).center())
        self.settle()

    def pixel_of(self, point):
        viewer = self.window.viewer
        return viewer.camera.project(viewer.focused_tile, point)

    def picture(self):
        """The focused tile's pixels, as OpenGL drew them."""
        tile = self.window.viewer.focused_tile
        image = self.window.viewport.grabFramebuffer()
        return pixels(image.copy(tile.x, tile.y, tile.width, tile.height))

    @staticmethod
    def _place(widget, at):
        if at is None:
            at = widget.rect().center()
        elif not isinstance(at, QPoint):
            at = QPoint(round(at[0]), round(at[1]))
        return widget.mapTo(widget.window(), at)


def pixels(image):
    image = image.convertToFormat(QImage.Format.Format_RGBA8888)
    data = np.frombuffer(image.constBits(), np.uint8).reshape(image.height(), image.width(), 4)
    return data[..., :3].astype(int)


def count_red(rgb):
    """Pixels of the residual scale's red, pure or tinting a dark ground."""
    red, green, blue = np.moveaxis(rgb, -1, 0)
    return int(((red > 90) & (red > 2.5 * green) & (red > 2.5 * blue)).sum())
