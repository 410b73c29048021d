"""A user watches a job, opens its worst world and a healthy one, and leaves it undisturbed."""

from functools import partial

import numpy as np
from PySide6.QtCore import QPoint
from PySide6.QtWidgets import QFileDialog

from jobs import RecordedTraining
from steelviz.formats.jobs.reading import read_job
from steelviz.ui.job.attachment import Attachment
from steelviz.ui.window import Window
from steelviz.workbench.host import Host
from training import put
from workbench.served import ThreadChild


def test_the_whole_story(seat_user, tmp_path):
    user = seat_user(Window, partial(ThreadChild, Host("gpu-box")))
    attachment = Attachment(user.window, str(tmp_path))
    page, bench = attachment.page, user.bench
    user.until(lambda: page.state.text() == "waiting for a job's first step")

    training = RecordedTraining(tmp_path)  # it steps only while the window's simulation is idle
    training.step(5)
    training.spoil(2, 0)
    user.until(lambda: page.count.text() == "1 incident, 1 fault")
    assert page.state.text().startswith("running") and page.view.lines.world(0) == 2
    user.click_cell(page.view, 0)
    user.click(page.its_incident)
    user.until(lambda: bench.variant and not bench.loading)
    assert not page.isVisible() and user.frame.stopped.step == 5

    user.settle()
    user.click(attachment.bar.back)
    user.until(page.isVisible)
    user.click(page.view.horizontalHeader().viewport(), QPoint(20, 8))
    user.click_cell(page.view, 0)
    user.press("Down")
    user.settle()
    assert attachment.model.world == 1 and not page.its_incident.isEnabled()
    user.click(page.save)
    user.until(lambda: attachment.model._saving.reply.ended)
    training.step_until(lambda: read_job(tmp_path).answers)
    user.until(lambda: bench.variant.title == "world 1")
    user.settle()
    assert user.frame.geometry.world_count == 1 and len(user.frame.report.rows.kind)
    np.testing.assert_allclose(user.frame.poses[1], training.state.body_q.numpy()[3], atol=1e-3)
    assert (user.window.width(), user.window.height()) == (1280, 720)

    training.job.finish()
    user.click(attachment.bar.back)
    user.until(lambda: page.state.text().startswith("ended"))
    assert not page.save.isEnabled() and page.incidents.topLevelItemCount() == 2


def test_it_turns_to_a_job_that_starts_and_opens_its_worst_world_after_the_end(user, tmp_path):
    earlier = RecordedTraining(tmp_path, files=0)
    earlier.step()
    earlier.job.finish()
    user.show_tab("Worlds")
    page = Attachment(user.window, str(tmp_path)).page
    user.until(lambda: page.state.text() == "ended after 1 step")

    training = RecordedTraining(tmp_path, files=1)
    put(training.state.joint_qd, 7 * 2 + 3, 90.0)
    training.step(2)
    user.until(lambda: page.state.text().startswith("running"))
    training.job.finish()
    user.until(lambda: page.state.text() == "ended after 2 steps")
    assert page.view.columnWidth(1) > page.fontMetrics().horizontalAdvance("penetration ×0.91")
    user.click_cell(page.view, 0)
    user.until(lambda: page.its_incident.text() == "Open its last seconds")
    user.click(page.its_incident)
    user.until(lambda: user.bench.variant and user.bench.variant.title == "world 2")
    user.until(lambda: not user.window.rows.visibleRegion().isEmpty())


def test_the_file_menu_attaches_to_one_folder_and_then_to_another(returning_user, tmp_path):
    user = returning_user()
    window = user.window
    training = RecordedTraining(tmp_path / "second", files=1)
    training.step(5)
    training.spoil(2, 0)
    training.job.finish()
    (tmp_path / "first").mkdir()
    for name, state in (("first", "waiting"), ("second", "ended")):
        window.jobs.attach.trigger()
        dialog = next(each for each in window.findChildren(QFileDialog) if each.isVisible())
        dialog.fileSelected.emit(str(tmp_path / name))
        dialog.close()
        user.until(lambda state=state: window.jobs.attachment.page.state.text().startswith(state))
    user.activate()
    page = window.jobs.attachment.page
    user.click_cell(page.view, 0)
    user.click(page.its_incident)
    user.until(lambda: user.bench.variant and not user.bench.loading)
    user.settle()
    assert window.layouts.name == "training" and window.lesson.on_screen and window.rows.on_screen
    (advice,) = user.bench.snapshot.scene.try_this
    assert advice.startswith("Look at the code that writes joint_f")
