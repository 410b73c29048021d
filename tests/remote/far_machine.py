"""A real sshd on the loopback, with keys, a configuration and a home folder of its own."""

import os
import pwd
import shlex
import shutil
import socket
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path

SSHD = shutil.which("sshd", path=f"{os.environ.get('PATH', '')}:/usr/sbin")
SSH = shutil.which("ssh")
NAME, PROGRAM = "gpu-box", "~/my venv/$bin/steelviz"
BANNER = "Welcome to gpu-box! 3 updates can be applied."

# What a machine with no screen lacks. PyOpenGL's top module is plain Python.
NO_SCREEN = """
import os, sys
for name in ("PySide6", "pyqtgraph", "superqt", "qtawesome", "glfw"):
    sys.modules[name] = None
for name in ("GL", "EGL", "platform"):
    sys.modules[f"OpenGL.{name}"] = None
for name in ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"):
    os.environ.pop(name, None)
os.environ["PATH"] = ""  # no ffmpeg
"""

_SERVER = """
HostKey "{folder}/host_key"
AuthorizedKeysFile "{folder}/user_key.pub"
PasswordAuthentication no
KbdInteractiveAuthentication no
StrictModes no
PermitUserRC no
PidFile none
SetEnv "HOME={home}"
ForceCommand sh '{folder}/login'
"""
_CLIENT = """
Host {name}
    IdentityFile "{folder}/user_key"
Host stranger
    IdentityFile "{folder}/host_key"
Host impostor
    HostKeyAlias someone-else
Host *
    HostName 127.0.0.1
    Port {port}
    User {user}
    HostKeyAlias {name}
    UserKnownHostsFile "{folder}/known_hosts"
    GlobalKnownHostsFile /dev/null
    StrictHostKeyChecking yes
    IdentityAgent none
    IdentitiesOnly yes
    IdentityFile none
    BatchMode yes
    # As some users have them. Each would break the link, if it were obeyed.
    RequestTTY force
    RemoteCommand tmux attach
"""


class FarMachine:
    """Put `bin` first on the PATH: its `ssh` is the real one, with this configuration."""

    def __init__(self, folder):
        self.folder, self.home, self.bin = folder, folder / "home", folder / "bin"
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._connections, self._servers = [], []
        if os.geteuid() == 0:
            Path("/run/sshd").mkdir(exist_ok=True)  # root's sshd needs it, and a service makes it
        for key in ("host_key", "user_key"):
            subprocess.run(
                ["ssh-keygen", "-qt", "ed25519", "-N", "", "-f", folder / key], check=True
            )
        values = {"folder": folder, "home": self.home, "name": NAME}
        values |= {"port": self._listener.getsockname()[1], "user": pwd.getpwuid(os.getuid())[0]}
        (folder / "sshd_config").write_text(_SERVER.format(**values))
        (folder / "ssh_config").write_text(_CLIENT.format(**values))
        (folder / "known_hosts").write_text(f"{NAME} {(folder / 'host_key.pub').read_text()}")
        cache = os.environ.get("XDG_CACHE_HOME", str(Path.home() / ".cache"))  # of the kernels
        kept = {n: v for n, v in os.environ.items() if n.startswith(("PYTHON", "WARP_", "OMP_"))}
        exports = shlex.join(f"{n}={v}" for n, v in (kept | {"XDG_CACHE_HOME": cache}).items())
        login = f"export {exports} PATH=/nowhere; cd; printf %s '{BANNER}'"
        (folder / "login").write_text(f'{login}\nexec /bin/sh -c "$SSH_ORIGINAL_COMMAND"\n')
        write_program(self.bin / "ssh", f'exec {SSH} -F "{folder}/ssh_config" "$@"')
        main = f"{NO_SCREEN}from steelviz.cli.main import main\nsys.exit(main())"
        command = shlex.join([sys.executable, "-P", "-c", main])
        write_program(self.home / PROGRAM.removeprefix("~/"), f'exec {command} "$@"')
        self._thread = threading.Thread(target=self._accept, daemon=True)
        self._thread.start()

    def cut(self):
        """Break every link."""
        while self._connections:
            with self._connections.pop() as connection, suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    def close(self):
        self._listener.shutdown(socket.SHUT_RDWR)
        self._thread.join()
        self._listener.close()
        self.cut()
        for server in self._servers:
            server.wait()

    def _accept(self):
        """Start an sshd for each connection, as inetd does, so that no port has to be guessed."""
        command = [SSHD, "-i", "-f", self.folder / "sshd_config", "-E", self.folder / "log"]
        with suppress(OSError):
            while True:
                connection, _ = self._listener.accept()
                self._connections.append(connection)
                self._servers.append(subprocess.Popen(command, stdin=connection, stdout=connection))


def write_program(path, line):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{line}\n")
    path.chmod(0o755)
