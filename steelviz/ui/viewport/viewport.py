"""The 3D view. It shows the newest picture of what the viewer describes, and hands it the mouse."""

from concurrent.futures import Future

from PySide6.QtCore import QEvent, QPoint, Qt, Signal
from PySide6.QtGui import (
    QColor,
    QImage,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QResizeEvent,
    QWheelEvent,
)
from PySide6.QtWidgets import QWidget

from steelviz.ui.viewport.banners import NoticeBanner, ProgressBanner
from steelviz.ui.viewport.captions import MARGIN, Captions
from steelviz.ui.viewport.force_legend import ForceLegend
from steelviz.ui.viewport.render_thread import DrawArguments, RenderThread
from steelviz.ui.viewport.triad import Triad
from steelviz.ui.widgets.actions import Actions
from steelviz.ui.widgets.basic import Button
from steelviz.ui.widgets.refresher import Refresher
from steelviz.workbench.panels.timeline.panel import TimelineModel
from steelviz.workbench.viewport.controller import MouseButton, ViewportController
from steelviz.workbench.workbench import Workbench

_BUTTONS = {
    Qt.MouseButton.LeftButton: MouseButton.LEFT,
    Qt.MouseButton.RightButton: MouseButton.RIGHT,
    Qt.MouseButton.MiddleButton: MouseButton.MIDDLE,
}
_NOTCH = 120  # Qt's units for one notch of the wheel


class Viewport(QWidget):
    frameSwapped = Signal()
    menu_wanted = Signal(object, QPoint)  # for this selection, at this place on the screen
    _drawn = Signal()

    def __init__(
        self,
        bench: Workbench,
        viewer: ViewportController,
        travel: TimelineModel,
        actions: Actions,
    ) -> None:
        super().__init__()
        self._bench, self._viewer = bench, viewer
        self.render_thread = RenderThread()
        self._image: QImage | None = None
        self._coming: Future[QImage] | None = None
        self._outdated = True  # something has changed since the last picture was asked for
        self._released = False
        self._drawn.connect(self._show_drawn, Qt.ConnectionType.QueuedConnection)
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self.setMinimumSize(320, 200)
        self.setMouseTracking(True)
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.PreventContextMenu)

        self.captions = Captions(self, bench, viewer, travel)
        self.hand_back = Button.of(actions.hand_back, "primary").with_text()
        self.hand_back.setParent(self)
        self.triad = Triad(self, viewer)
        self.force_legend = ForceLegend(self, viewer, actions.aids)
        self.progress = ProgressBanner(self, bench)
        self.notices = NoticeBanner(self, bench)
        self._picture = Refresher(self, self.redraw, bench, viewer.changed, interval=0.0)
        Refresher(self, self.captions.refresh, bench, viewer.changed)
        self._cards = Refresher(self, self._place_cards, bench, viewer.changed, bench.progressed)

    @property
    def is_current(self) -> bool:
        """Whether the picture in sight shows the last change."""
        return not (self._outdated or self._picture.isActive()) and self._coming is None

    def _place_cards(self) -> None:
        variant = self._bench.variant
        width, bottom = self.width(), self.height() - MARGIN
        self.hand_back.setVisible(bool(variant and variant.held))
        self.hand_back.move(
            width - MARGIN - self.hand_back.width(), bottom - self.hand_back.height()
        )
        self.triad.refresh()
        self.triad.move(MARGIN // 2, self.height() - MARGIN // 2 - self.triad.height())
        self.force_legend.refresh()
        self.force_legend.move(self.triad.geometry().right(), bottom - self.force_legend.height())
        if self._bench.activity:  # its seconds count on, also while the simulation is silent
            self._cards.within(0.25)
        self.progress.refresh(width - 2 * MARGIN)
        self.progress.move(self.rect().center() - self.progress.rect().center())
        self.notices.refresh(width - 2 * MARGIN)
        above_button = self.hand_back.y() - MARGIN - self.notices.height()
        self.notices.move((width - self.notices.width()) // 2, max(above_button, 0))

    def redraw(self) -> None:
        """One picture is drawn at a time, so a slow card skips frames and never falls behind."""
        self._outdated = True
        if self._coming is None and not self._released:
            moving = (
                self._bench.snapshot.playing or self._viewer.dragging or self._bench.button_is_down
            )
            self._coming, self._outdated = self.picture(draft=moving), False
            self._coming.add_done_callback(lambda _: self._drawn.emit())

    def picture(self, draft: bool = False) -> Future[QImage]:
        """Of the present state, in device pixels, without the cards that float over it."""
        viewer, ratio = self._viewer, self.devicePixelRatio()
        return self.render_thread.draw(
            DrawArguments(viewer.frames, viewer.view(), viewer.size, ratio, draft)
        )

    def grabFramebuffer(self) -> QImage:
        """As `picture`, but it waits."""
        return self.picture().result()

    def release_graphics(self) -> None:
        if not self._released:
            self._released = True
            self.render_thread.close()

    def _show_drawn(self) -> None:
        drawn, self._coming = self._coming, None
        if self._outdated:
            self.redraw()
        assert drawn is not None
        self._image = drawn.result()
        self.update()
        self.frameSwapped.emit()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            if self._image is None:
                painter.fillRect(self.rect(), QColor.fromRgbF(*self._viewer.view().theme.horizon))
            else:  # stretched, until one of a new size has been drawn
                painter.drawImage(self.rect(), self._image)

    def event(self, event: QEvent) -> bool:
        if event.type() is QEvent.Type.DevicePixelRatioChange:
            self._picture.soon()
        return super().event(event)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._viewer.size = (self.width(), self.height())
        super().resizeEvent(event)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if button := _BUTTONS.get(event.button()):
            ctrl = bool(event.modifiers() & Qt.KeyboardModifier.ControlModifier)
            self._viewer.press(event.position().x(), event.position().y(), button, ctrl)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self._viewer.move(event.position().x(), event.position().y())

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if button := _BUTTONS.get(event.button()):
            wants_menu = button is MouseButton.RIGHT and self._viewer.is_click(button)
            self._viewer.release(button)
            if wants_menu:
                picked = self._viewer.part_at(event.position().x(), event.position().y())
                self.menu_wanted.emit(picked, event.globalPosition().toPoint())

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        if event.button() is Qt.MouseButton.LeftButton and not event.modifiers():
            self._viewer.select_at(event.position().x(), event.position().y())
        else:
            self.mousePressEvent(event)

    def leaveEvent(self, event: QEvent) -> None:
        self._viewer.leave()

    def wheelEvent(self, event: QWheelEvent) -> None:
        self._viewer.zoom(event.angleDelta().y() / _NOTCH)
