"""A private bus, polkit and helper, in a mount namespace in which nothing can be protected."""

import json
import os
import select
import signal
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[3]
BUILD = ROOT / "build-dev"
BIN = BUILD / "bin"
SCRATCH = Path("/run/bench")
HELPER = "org.coreshield.Helper1"
BUS = f"""<busconfig><type>system</type><listen>unix:path=/run/dbus/system_bus_socket</listen>
<servicedir>{SCRATCH}</servicedir>
<policy context="default"><allow user="*"/><allow own="*"/><allow send_destination="*"/>
<allow receive_sender="*"/></policy></busconfig>"""

Word = str | Path | float


def output(*command: Word) -> str:
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True)
    if done.returncode != 0:
        raise SystemExit(f"{command[0]} failed: {done.stderr}")
    return done.stdout


def wait_for(condition: Callable[[], Any], what: str) -> None:
    deadline = time.monotonic() + 30
    while not condition():
        if time.monotonic() > deadline:
            raise SystemExit(f"Gave up waiting for {what}.")
        time.sleep(0.05)


@contextmanager
def running(*command: Word, **options: Any) -> Iterator[subprocess.Popen[str]]:
    quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
    with subprocess.Popen(list(map(str, command)), text=True, **quiet | options) as process:
        try:
            yield process
        finally:
            process.terminate()


class Servant:
    """A program that answers each line with a line of JSON."""

    def __init__(self, process: subprocess.Popen[str]) -> None:
        assert process.stdin and process.stdout
        self.pid, self.questions, self.answers = process.pid, process.stdin, process.stdout

    def tell(self, *words: Word) -> None:
        print(*words, file=self.questions, flush=True)

    def ask(self, *words: Word) -> Any:
        self.tell(*words)
        return json.loads(self.answers.readline())


@contextmanager
def servant(*command: Word) -> Iterator[Servant]:
    with running(*command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=None) as process:
        yield Servant(process)


def load(name: str, cpu: int) -> Any:
    return servant("taskset", "-c", cpu, BIN / "bench-load", name)


def ask_bus(method: str, *arguments: str) -> str | None:
    done = subprocess.run(["dbus-send", "--system", "--print-reply=literal", "--dest=org.freedesktop.DBus",
                           "/", f"org.freedesktop.DBus.{method}", *arguments], capture_output=True, text=True)
    return done.stdout if done.returncode == 0 else None


def pid_on_bus(name: str) -> int:
    """0 if nobody has the name."""
    return int((ask_bus("GetConnectionUnixProcessID", f"string:{name}") or "0").split()[-1])


@contextmanager
def private_bus() -> Iterator[None]:
    """Call it in a mount namespace of its own. The bus starts the helper when that is called."""
    for folder in ("/run", "/etc/core-shield", "/var/lib/core-shield"):  # No journal, and no saved rule.
        if Path(folder).exists():
            output("mount", "-t", "tmpfs", "empty", folder)
    for line in Path("/proc/self/mounts").read_text().splitlines():
        if line.split()[2].startswith("cgroup"):
            output("mount", "-o", "remount,bind,ro", line.split()[1])
    output("mount", "--bind", ROOT / "polkit", "/usr/share/polkit-1/actions")
    for kind, folder in (("tracefs", "/sys/kernel/tracing"), ("debugfs", "/sys/kernel/debug")):
        if not os.path.ismount(folder):  # The peers need them.
            output("mount", "-t", kind, kind, folder)
    Path("/run/dbus").mkdir()
    SCRATCH.mkdir(mode=0o700)
    (SCRATCH / "bus.conf").write_text(BUS)
    (SCRATCH / f"{HELPER}.service").write_text(
        f"[D-BUS Service]\nName={HELPER}\nExec='{BIN}/core-shield-helper'\n")
    os.environ.pop("DBUS_SYSTEM_BUS_ADDRESS", None)
    with running("dbus-daemon", "--nofork", "--nosyslog", f"--config-file={SCRATCH}/bus.conf"):
        wait_for(lambda: ask_bus("GetId"), "the bus")
        with running("/usr/lib/polkit-1/polkitd", "--no-debug"), fresh_helper():
            wait_for(lambda: pid_on_bus("org.freedesktop.PolicyKit1"), "polkit")
            yield


@contextmanager
def fresh_helper() -> Iterator[None]:
    """Afterwards the helper has ended, so that the next one inherits nothing."""
    try:
        yield
    finally:
        if pid := pid_on_bus(HELPER):
            handle = os.pidfd_open(pid)
            signal.pidfd_send_signal(handle, signal.SIGTERM)
            select.select([handle], [], [])
            os.close(handle)


@contextmanager
def core_shield(cpus: int | str, *options: Word) -> Iterator[int]:
    """Watches `cpus`, and gives the helper's PID."""
    with fresh_helper(), running(BIN / "core-shieldctl", "monitor", "--json", "--cpus", cpus, *options,
                                 stderr=subprocess.PIPE) as monitor:
        for line in monitor.stderr or ():
            if "from /proc instead" in line:
                break
            if "Watching" in line:
                yield pid_on_bus(HELPER)
                return
        raise SystemExit("The helper cannot use eBPF here.")


def compile_ebpf(source: Path, *flags: str, compiler: str = "clang") -> Path:
    """With the product's flags, and then `flags`."""
    made = SCRATCH / "".join([compiler, *flags, source.stem, ".o"])
    if not made.exists():
        usual = (BUILD / "bpf/compile_flags.txt").read_text().splitlines()
        output(compiler, *usual, *flags, "-c", source, "-o", made)
    return made


def cpu_ns(pid: int) -> int:
    return sum(int(file.read_text().split()[0]) for file in Path(f"/proc/{pid}/task").glob("*/schedstat"))


def resident_mb(pid: int) -> float:
    return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 1e6


def percent_of_a_core(pid: int, seconds: float) -> float:
    before = cpu_ns(pid)
    time.sleep(seconds)
    return (cpu_ns(pid) - before) / seconds / 1e7
