from PySide6.QtCore import QUrl
from PySide6.QtGui import QTextDocument

from steelviz.protocol.sources import Request
from steelviz.workbench.shell.help_pages import PANEL_PAGES, WINDOW_PAGE
from steelviz.workbench.shell.manual import the_manual
from steelviz.workbench.shell.palette import Kind
from workbench.arm_files import write_arm


def find(user, words, kind):
    user.press("Ctrl+Shift+P")
    palette = user.window.finder
    user.until(palette.isVisible)
    user.type(words)
    user.until(lambda: palette.found and palette.found[0].kind is kind)
    user.press("Return")
    user.activate()
    user.settle()


def test_the_palette_goes_to_an_option_a_joint_a_signal_a_panel_and_an_action(
    returning_user, tmp_path
):
    user = returning_user()
    window, bench = user.window, user.bench
    bench.open(Request(str(write_arm(tmp_path)), device="cpu"))
    user.until(lambda: bench.variant)
    bench.pause()
    user.settle()
    geometry = user.frame.geometry
    joint, body = geometry.joints.label[-1], geometry.bodies.label[0]

    find(user, "iterations", Kind.OPTION)
    user.until(window.options.editors["iterations"].input.hasFocus)
    user.type("7")
    user.press("Return")
    user.settle()
    assert user.frame.settings["iterations"] == 7
    find(user, joint, Kind.JOINT)
    assert bench.selection.joint == joint and window.selection.on_screen
    shape = geometry.shapes.label[geometry.shapes.collides.argmax()]
    find(user, shape, Kind.SHAPE)
    assert bench.selection.shape == shape
    find(user, f"{body} angular vel", Kind.SIGNAL)
    assert f"body:{body}:angular_velocity" in window.plots.model.names and window.plots.on_screen
    find(user, "sweep", Kind.PANEL)
    assert window.sweep.on_screen
    find(user, "layout build", Kind.ACTION)
    assert window.layouts.name == "build"

    user.press("Ctrl+Shift+P")
    user.type("zzzz")
    user.press("Return")
    assert window.finder.isVisible() and window.finder.hint.text() == "Nothing matches."
    user.press("Esc")
    assert not window.finder.isVisible()


def test_help_opens_at_the_panel_in_use_and_has_pictures_links_and_a_search(user):
    window, manual = user.window, the_manual()
    user.press("F1")
    view = window.help.view
    assert view.source() == QUrl(manual.address(WINDOW_PAGE))
    window.help.close()
    user.activate()
    user.show_tab("Capacity")
    user.press("F1")
    user.activate(window.help)
    assert view.source() == QUrl(manual.address(PANEL_PAGES["Capacity"]))
    page = manual.pages[view.page]
    assert window.help.list.currentItem().text() == page.title
    assert view.verticalScrollBar().value() > 0 or "#" not in PANEL_PAGES["Capacity"]

    for keys in ("Tab", "Return"):  # to a link
        user.press(keys)
    assert view.source() != QUrl(manual.address(PANEL_PAGES["Capacity"]))
    user.click(window.help.back)
    assert view.page == page.sections[0].page

    user.press("Ctrl+F")
    user.type("real-time factor")
    user.press("Return")
    assert "real-time factor" in view.toPlainText() and view.extraSelections()
    picture = QUrl(manual.address("docs/images/window.png"))
    assert view.document().resource(QTextDocument.ResourceType.ImageResource, picture).width() > 500
