"""What Core Shield itself does to a protected core. It needs isolcpus."""

import os
import re
import subprocess
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

import kernel
from support import GuestCase, ctl, figure, helper_pid, run, wait_for
from test_window import ENVIRONMENT

TRACING = Path("/sys/kernel/tracing")
SECONDS = 60
REACH_CPU_3 = {"sched/sched_waking": "target_cpu == 3", "ipi/ipi_send_cpu": "cpu == 3",
               "ipi/ipi_send_cpumask": "cpumask & CPUS{3}"}
IPIS = ("CAL", "RES", "TLB", "IWI")


class TracedCase(GuestCase):
    def start_ftrace(self, filters, pids=()):
        """A buffer of its own, with those of the events that this kernel has."""
        if not (TRACING / "trace").exists():
            run(f"mount -t tracefs tracefs {TRACING}")
        buffer = TRACING / f"instances/{time.monotonic_ns()}"
        buffer.mkdir()
        self.addCleanup(buffer.rmdir)
        (buffer / "tracing_on").write_text("0")
        (buffer / "set_event_pid").write_text(" ".join(map(str, pids)))
        for event, condition in filters.items():
            if (buffer / "events" / event).exists():
                (buffer / "events" / event / "filter").write_text(condition)
                (buffer / "events" / event / "enable").write_text("1")
        return buffer


def sent_in(buffer):
    """Name, TID and event. What an interrupt's handler sends is not sent by the task under it."""
    return re.findall(r"^ *(.+)-(\d+) +\[\d+\] ..\.\S* +[\d.]+: (\w+):", (buffer / "trace").read_text(),
                      re.MULTILINE)


class Silence(TracedCase):
    def listen(self, buffer, name):
        """The number of IPIs that CPU 3 takes, and the threads that send it any or wake a task there."""
        time.sleep(10)  # For what starting up has left to do.
        (buffer / "trace").write_text("")
        before = kernel.counts("/proc/interrupts", 3)
        (buffer / "tracing_on").write_text("1")
        time.sleep(SECONDS)
        (buffer / "tracing_on").write_text("0")
        taken = Counter(kernel.counts("/proc/interrupts", 3)) - Counter(before)
        Path(f"/mnt/out/ftrace-{name}.txt").write_text((buffer / "trace").read_text())
        sent = sent_in(buffer)
        figure(f"{name}: took {dict(taken)}; sent {dict(Counter(f'{who} {what}' for who, _, what in sent))}")
        return sum(taken[row] for row in IPIS), {int(tid) for _, tid, _ in sent}

    def test_nothing_reaches_a_protected_tickless_core(self):
        """6.1 does not tell who sends an IPI. There the count must do: one with each sample would be 600."""
        self.assertTrue(kernel.ISOLATED)
        run("systemctl stop core-shield-helper")
        buffer = self.start_ftrace(REACH_CPU_3)
        self.assertEqual((buffer / "events/ipi/ipi_send_cpu").exists(), kernel.SERIES != "6.1")
        sleeper = self.start_named("taskset -c 3 sleep 600", "sleep")
        wait_for(lambda: kernel.state_of(sleeper.pid) == "S", "it to sleep")
        (buffer / "tracing_on").write_text("1")
        self.end(sleeper)  # A sender is seen.
        self.assertIn(str(os.getpid()), [tid for _, tid, _ in sent_in(buffer)])
        spinner = self.start_spinner()
        bare, _ = self.listen(buffer, "bare")

        ctl("protect 3 --keep")
        window = self.start("core-shield --cpus 3 --page core", env=ENVIRONMENT, stderr=subprocess.DEVNULL)
        wait_for(tracing, "its trace")
        switched = kernel.switches(spinner.pid)
        ipis, senders = self.listen(buffer, "protected")
        figure(f"the workload was switched out {kernel.switches(spinner.pid) - switched} times")
        ours = kernel.masks(helper_pid(), window.pid, *pids_of("dbus-daemon", "polkitd")).keys()
        self.assertEqual(senders & ours, set())
        self.assertLessEqual(ipis, bare + 5)
        self.assertIsNone(window.poll())


def tracing():
    """Each traced CPU has a ring of this size."""
    for fdinfo in Path(f"/proc/{helper_pid()}/fdinfo").iterdir():
        with suppress(FileNotFoundError):
            if "max_entries:\t1048576" in fdinfo.read_text():
                return True
    return False


def pids_of(*names):
    return map(int, run(["pidof", *names]).stdout.split())
