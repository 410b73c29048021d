"""From a script's suggestion to its fix, with the mouse."""

import pytest

from script_files import PD_ARM, write_script
from steelviz.protocol.sources import Request


def test_a_suggestion_becomes_a_fix_only_by_running_the_script_again(user, tmp_path, monkeypatch):
    def play_to_the_end():
        user.until(lambda: user.bench.variant and user.frame.step == 240)
        user.settle()

    monkeypatch.chdir(tmp_path)
    user.bench.open(Request(str(write_script(tmp_path, PD_ARM)), device="cpu"))
    play_to_the_end()
    panel = user.window.findings
    user.press("F7")
    user.until(lambda: panel.detail.rerun.isVisible() and panel.detail.rerun.isEnabled())
    assert panel.detail.fix.text().startswith("Suggestion, not confirmed")
    assert not panel.detail.apply.isVisible()
    assert len((tmp_path / "processes").read_text().split()) == 1

    user.click(panel.detail.rerun)
    user.qtbot.waitUntil(panel.detail.apply.isVisible, timeout=600_000)
    assert panel.detail.fix.text().startswith("Fix")
    assert not panel.detail.rerun.isVisible()

    user.click(panel.detail.apply)
    user.settle()
    if not user.bench.snapshot.playing:
        user.press("Space")
    play_to_the_end()
    assert user.frame.joint_q[0] == pytest.approx(0.5, abs=1e-3)
    assert user.frame.joint_qd[0] == pytest.approx(0.0, abs=1e-3)
