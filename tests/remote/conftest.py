import os

import pytest

from remote.far_machine import SSH, SSHD, FarMachine
from workbench.conftest import new_bench  # noqa: F401


@pytest.fixture
def far(tmp_path_factory, monkeypatch):
    if not (SSH and SSHD):
        pytest.skip("needs ssh and sshd: on Debian, openssh-client and openssh-server")
    machine = FarMachine(tmp_path_factory.mktemp("far"))
    monkeypatch.setenv("PATH", f"{machine.bin}{os.pathsep}{os.environ['PATH']}")
    yield machine
    machine.close()
