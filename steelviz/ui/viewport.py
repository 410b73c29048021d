"""The 3D view. It draws what the viewer describes, and hands it the mouse."""

from PySide6.QtCore import QEvent, Qt
from PySide6.QtGui import QAction, QMouseEvent, QResizeEvent, QSurfaceFormat, QWheelEvent
from PySide6.QtOpenGLWidgets import QOpenGLWidget
from PySide6.QtWidgets import QApplication

from steelviz.render.renderer import Renderer
from steelviz.ui.banners import NoticeBanner, ProgressBanner
from steelviz.ui.captions import MARGIN, Captions
from steelviz.ui.controls import Button as ToolButton
from steelviz.ui.panel import Pace, Panel
from steelviz.workbench.time_travel import TimeTravel
from steelviz.workbench.viewer import Button, Viewer
from steelviz.workbench.workbench import Workbench

_BUTTONS = {
    Qt.MouseButton.LeftButton: Button.LEFT,
    Qt.MouseButton.RightButton: Button.RIGHT,
    Qt.MouseButton.MiddleButton: Button.MIDDLE,
}
_NOTCH = 120  # Qt's units for one notch of the wheel


def surface_format() -> QSurfaceFormat:
    wanted = QSurfaceFormat()
    wanted.setVersion(3, 3)
    wanted.setProfile(QSurfaceFormat.OpenGLContextProfile.CoreProfile)
    wanted.setDepthBufferSize(24)
    return wanted


def _button_is_down() -> bool:
    """Anywhere in the window: the timeline and the sliders move the picture too."""
    return QApplication.mouseButtons() != Qt.MouseButton.NoButton


class Viewport(QOpenGLWidget):
    def __init__(
        self, bench: Workbench, viewer: Viewer, travel: TimeTravel, hand_back: QAction
    ) -> None:
        super().__init__()
        self._bench, self._viewer = bench, viewer
        self._renderer: Renderer | None = None
        self._picture_pace = Pace(bench, 1 / 120)
        self._caption_pace = Pace(bench, Panel.INTERVAL)
        self._look: object = None
        self.setFormat(surface_format())
        self.setMinimumSize(320, 200)
        self.setMouseTracking(True)
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.PreventContextMenu)

        self.captions = Captions(self, bench, viewer, travel)
        self.hand_back = ToolButton.of(hand_back, "primary").with_text()
        self.hand_back.setParent(self)
        self.progress = ProgressBanner(self, bench)
        self.notices = NoticeBanner(self, bench)

    def tick(self, now: float) -> None:
        viewer = self._viewer
        viewer.follow_opening()
        viewer.follow_forks()
        viewer.track()
        look = (viewer.camera, viewer.layout, viewer.overlays, viewer.size, _button_is_down())
        if self._picture_pace.due(now) or look != self._look:
            self.update()
        if self._caption_pace.due(now) or look != self._look:
            self.captions.refresh()
        self._look = look
        self._place_cards(now)

    def _place_cards(self, now: float) -> None:
        variant = self._bench.variant
        width, bottom = self.width(), self.height() - MARGIN
        self.hand_back.setVisible(bool(variant and variant.held))
        self.hand_back.move(
            width - MARGIN - self.hand_back.width(), bottom - self.hand_back.height()
        )
        self.progress.tick(now, width - 2 * MARGIN)
        self.progress.move(self.rect().center() - self.progress.rect().center())
        self.notices.tick(now, width - 2 * MARGIN)
        above_button = self.hand_back.y() - MARGIN - self.notices.height()
        self.notices.move((width - self.notices.width()) // 2, max(above_button, 0))

    def initializeGL(self) -> None:
        self._renderer = Renderer()

    def paintGL(self) -> None:
        if self._renderer:
            viewer = self._viewer
            moving = self._bench.snapshot.playing or viewer.dragging or _button_is_down()
            ratio = self.devicePixelRatio()
            self._renderer.draw(viewer.frames, viewer.view(), *viewer.size, ratio, draft=moving)

    def release_graphics(self) -> None:
        if self._renderer:
            self.makeCurrent()
            self._renderer.close()
            self._renderer = None
            self.doneCurrent()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._viewer.size = (self.width(), self.height())
        super().resizeEvent(event)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if button := _BUTTONS.get(event.button()):
            ctrl = bool(event.modifiers() & Qt.KeyboardModifier.ControlModifier)
            self._viewer.press(event.position().x(), event.position().y(), button, ctrl)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._viewer.move(event.position().x(), event.position().y()):
            self.update()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if button := _BUTTONS.get(event.button()):
            self._viewer.release(button)
            self.update()

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        if event.button() is Qt.MouseButton.LeftButton and not event.modifiers():
            self._viewer.select_at(event.position().x(), event.position().y())
        else:
            self.mousePressEvent(event)

    def leaveEvent(self, event: QEvent) -> None:
        self._viewer.leave()
        self.update()

    def wheelEvent(self, event: QWheelEvent) -> None:
        self._viewer.zoom(event.angleDelta().y() / _NOTCH)
