"""Ordinary users, in real logind sessions."""

import fcntl
import functools
import os
import pwd
import select
import subprocess
import termios
import time

import kernel
from support import wait_for


class Session:
    """Processes join the session's scope, which is how logind and polkit recognise its members."""

    def __init__(self, user, local):
        self.account = pwd.getpwnam(user)
        unit = f"session-of-{user}-{'local' if local else 'remote'}-{os.getpid()}"
        seat = ["-p", "TTYPath=/dev/tty1", "-E", "XDG_SEAT=seat0", "-E", "XDG_VTNR=1"]
        subprocess.run(["systemd-run", "--quiet", "--unit", unit,
                        "-p", f"User={user}", "-p", "PAMName=guest-session",
                        *(seat if local else []), "sleep", "infinity"], check=True)
        leader = subprocess.check_output(["systemctl", "show", "--value", "-p", "MainPID", unit])
        wait_for(lambda: kernel.name_of(int(leader)) == "sleep", "the session to open")
        self.cgroup = kernel.cgroup_of(int(leader))
        assert self.cgroup.startswith("/user.slice/"), self.cgroup

    def enter(self):
        (kernel.CGROUPS / self.cgroup[1:] / "cgroup.procs").write_text("0")
        become(self.account.pw_name)


def become(user):
    account = pwd.getpwnam(user)
    os.initgroups(user, account.pw_gid)
    os.setgid(account.pw_gid)
    os.setuid(account.pw_uid)


@functools.cache
def local(user):
    """The active session at the seat. Only one user can have it."""
    return Session(user, True).enter


@functools.cache
def remote(user):
    return Session(user, False).enter


class Terminal:
    """A command on a terminal of its own, for typing passwords into."""

    def __init__(self, command, enter):
        self.master, slave = os.openpty()

        def prepare():
            fcntl.ioctl(0, termios.TIOCSCTTY, 0)
            os.chmod(os.ttyname(0), 0o666)
            enter()

        self.process = subprocess.Popen(command, stdin=slave, stdout=slave, stderr=slave,
                                        start_new_session=True, preexec_fn=prepare)
        os.close(slave)
        self.screen = ""

    def read_until(self, text=None):
        """With no text, reads until the terminal is closed."""
        deadline = time.monotonic() + 90
        while text is None or text not in self.screen:
            assert time.monotonic() < deadline, f"waited for {text!r}, and got: {self.screen}"
            if select.select([self.master], [], [], 1)[0]:
                try:
                    self.screen += os.read(self.master, 4096).decode(errors="replace")
                except OSError:
                    assert text is None, f"ended without {text!r}: {self.screen}"
                    return

    def answer(self, keys):
        self.read_until("Password:")
        while termios.tcgetattr(self.master)[3] & termios.ECHO:  # Turning it off discards input.
            time.sleep(0.05)
        os.write(self.master, keys.encode())
        return self

    def finish(self):
        self.read_until()
        os.close(self.master)
        return self.process.wait(60)
