"""The manual in a window of its own, with its contents and a search."""

from string import Template
from typing import Any

from PySide6.QtCore import QSize, Qt, QTimer, QUrl
from PySide6.QtGui import QColor, QDesktopServices, QImage, QKeyEvent, QTextCursor, QTextDocument
from PySide6.QtWidgets import (
    QDialog,
    QListWidget,
    QListWidgetItem,
    QTextBrowser,
    QTextEdit,
    QWidget,
)

from steelviz.ui.widgets.basic import Button, SearchField, Text, column, padded, row
from steelviz.ui.widgets.theme import COLORS, follow_scheme
from steelviz.workbench.shell.help_pages import FRONT_PAGE
from steelviz.workbench.shell.manual import Manual, Section, the_manual

_SIZE = QSize(1080, 860)
_SCREEN_SHARE = 0.88  # at most, of each side
_CONTENTS_WIDTH, _PICTURE_WIDTH = 270, 740  # px
_RESULT_WIDTH = _CONTENTS_WIDTH - 32  # without the margins and the scroll bar
_MOST_FOUND = 40
_TYPING_PAUSE = 200  # ms, after which the search runs
_PLACE = Qt.ItemDataRole.UserRole
_HTML = QTextDocument.ResourceType.HtmlResource
_STYLE = Template("""
    h1, h2, h3 { margin-top: 20px; margin-bottom: 6px; }
    h2, h3 { color: $accent_ink; }
    p, li { line-height: 125%; }
    li { margin-bottom: 3px; }
    p.picture { line-height: 100%; }
    img { max-width: 100%; }
    a { text-decoration: none; }
    code, pre { font-family: "DejaVu Sans Mono", Menlo, Consolas, monospace; font-size: 12px; }
    code, pre { background-color: $raised; }
    pre { white-space: pre-wrap; }
    table { border-collapse: collapse; margin-top: 6px; margin-bottom: 6px; }
    th, td { border: 1px solid $line; padding: 4px 8px; }
    th { background-color: $raised; text-align: left; }
""")


class PageView(QTextBrowser):
    """It reads only the manual's own files. A link to the web goes to the user's browser."""

    def __init__(self, manual: Manual) -> None:
        super().__init__()
        self._manual = manual
        self.setObjectName("manual")
        self.setOpenLinks(False)
        self.document().setDocumentMargin(18)
        self.document().setIndentWidth(22)
        self.anchorClicked.connect(self.visit)
        follow_scheme(self._recolor)

    @property
    def page(self) -> str | None:
        return self._manual.page_at(_text(self.source()))

    def visit(self, address: QUrl) -> None:
        if address.isLocalFile():
            self.setExtraSelections([])
            self.setSource(address, _HTML)
        else:
            QDesktopServices.openUrl(address)

    def mark(self, words: list[str]) -> None:
        """Highlight these words throughout the page."""
        marks = []
        for word in words:
            found = QTextCursor(self.document())
            while not (found := self.document().find(word, found)).isNull():
                mark: Any = QTextEdit.ExtraSelection()  # its fields are missing from the stubs
                mark.cursor = found
                mark.format.setBackground(QColor(COLORS["chosen"]))
                mark.format.setForeground(QColor(COLORS["edited"]))
                marks.append(mark)
        self.setExtraSelections(marks)

    def loadResource(self, kind: int, name: QUrl | str) -> object:
        address = QUrl(name)
        if page := self._manual.page_at(_text(address)):
            return self._manual.pages[page].html.replace("<p><img", '<p class="picture"><img')
        picture, ratio = QImage(address.toLocalFile()), self.devicePixelRatio()
        if not picture.isNull():  # Qt's own scaling would make the small print in it unreadable
            width = round(ratio * min(picture.width(), _PICTURE_WIDTH))
            picture = picture.scaledToWidth(width, Qt.TransformationMode.SmoothTransformation)
            picture.setDevicePixelRatio(ratio)
        return picture

    def _recolor(self) -> None:
        self.document().setDefaultStyleSheet(_STYLE.substitute(COLORS))
        if self.page:
            place = self.verticalScrollBar().value()
            self.reload()
            self.verticalScrollBar().setValue(place)


class ManualWindow(QDialog):
    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self._manual = the_manual()
        self.search = SearchField("Search the manual", "Find sections with all of these words")
        self.list, self.view = QListWidget(), PageView(self._manual)
        self.list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.list.setVerticalScrollMode(QListWidget.ScrollMode.ScrollPerPixel)
        self.nothing = Text(role="muted")
        self.back = Button("arrow-left", "Back (Alt+Left)")
        self.forward = Button("arrow-right", "Forward (Alt+Right)")
        side = QWidget()
        side.setFixedWidth(_CONTENTS_WIDTH)
        tools = row(self.back, self.forward, self.search, stretch=self.search)
        side.setLayout(padded(column(tools, self.nothing, self.list), 6, 6))
        self.setLayout(row(side, self.view, stretch=self.view))
        self.resize(_SIZE.boundedTo(parent.screen().availableSize() * _SCREEN_SHARE))

        for button, step, is_possible in (
            (self.back, self.view.backward, self.view.backwardAvailable),
            (self.forward, self.view.forward, self.view.forwardAvailable),
        ):
            button.setEnabled(False)
            button.clicked.connect(step)
            is_possible.connect(button.setEnabled)
        self._typing = QTimer(self, singleShot=True, interval=_TYPING_PAUSE)
        self._typing.timeout.connect(self._fill_list)
        self.search.textChanged.connect(lambda _text: self._typing.start())
        self.search.returnPressed.connect(self._open_first)
        self.list.itemClicked.connect(self._open)
        self.list.itemActivated.connect(self._open)
        self.view.sourceChanged.connect(self._follow_page)

    def show_place(self, place: str) -> None:
        """Open a page, or `page#anchor`."""
        self.search.clear()
        self._fill_list()
        self.show()  # first, since an anchor's position depends on the page's width
        self.raise_()
        self.activateWindow()
        self.view.visit(QUrl(self._manual.address(place)))
        self.view.setFocus()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_F and event.modifiers() & Qt.KeyboardModifier.ControlModifier:
            self.search.setFocus()
            self.search.selectAll()
        else:
            super().keyPressEvent(event)

    def _fill_list(self) -> None:
        """List the pages, or the sections that match the search."""
        query = self.search.text().strip()
        self._typing.stop()
        self.list.clear()
        if query:
            for section in self._manual.search(query)[:_MOST_FOUND]:
                item, card = QListWidgetItem(self.list), _result(section, query)
                item.setData(_PLACE, section.place)
                self.list.setItemWidget(item, card)
                item.setSizeHint(QSize(1, card.heightForWidth(_RESULT_WIDTH) + 6))
        else:
            for name, page in self._manual.pages.items():
                QListWidgetItem(page.title, self.list).setData(_PLACE, name)
        self.nothing.show_text("" if self.list.count() else "No page has all of these words.")
        self._follow_page(self.view.source())

    def _open_first(self) -> None:
        self._fill_list()
        if self.search.text().strip():
            self._open(self.list.item(0))

    def _open(self, item: QListWidgetItem | None) -> None:
        if item is not None:
            self.list.setCurrentItem(item)
            self.view.visit(QUrl(self._manual.address(item.data(_PLACE))))
            self.view.mark(self.search.text().split())

    def _follow_page(self, address: QUrl) -> None:
        page = self._manual.page_at(_text(address)) or FRONT_PAGE
        self.setWindowTitle(f"{self._manual.pages[page].title} – steelviz manual")
        if not self.search.text().strip():
            self.list.setCurrentRow(list(self._manual.pages).index(page))


def _result(section: Section, query: str) -> QWidget:
    card, is_page = QWidget(), section.heading == section.page_title
    title = section.heading if is_page else f"{section.page_title} ▸ {section.heading}"
    lines = column(Text(title, "authored", True), Text(section.excerpt(query), "note", True))
    lines.setSpacing(1)
    card.setLayout(padded(lines, 2, 2))
    card.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
    return card


def _text(address: QUrl) -> str:
    return bytes(address.toEncoded().data()).decode()
