"""What Core Shield itself does to a protected core, and to a crowded machine. It needs isolcpus."""

import os
import re
import subprocess
import time
from collections import Counter
from pathlib import Path

import kernel
from support import GuestCase, Monitor, call, ctl, figure, helper_pid, run, wait_for
from test_window import ENVIRONMENT

TRACING = Path("/sys/kernel/tracing")
SECONDS = 60
REACH_CPU_3 = {"sched/sched_waking": "target_cpu == 3", "ipi/ipi_send_cpu": "cpu == 3",
               "ipi/ipi_send_cpumask": "cpumask & CPUS{3}"}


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


class Silence(TracedCase):
    def listen(self, buffer, name):
        """The interrupts that CPU 3 takes, and each thread's IPIs and wake-ups to it."""
        time.sleep(10)  # For what starting up has left to do.
        (buffer / "trace").write_text("")
        before = kernel.counts("/proc/interrupts", 3)
        (buffer / "tracing_on").write_text("1")
        time.sleep(SECONDS)
        (buffer / "tracing_on").write_text("0")
        taken = Counter(kernel.counts("/proc/interrupts", 3)) - Counter(before)
        trace = (buffer / "trace").read_text()
        Path(f"/mnt/out/ftrace-{name}.txt").write_text(trace)
        sent = re.findall(r"^ *(.+)-(\d+) +\[\d+\] .*?: (\w+):", trace, re.MULTILINE)
        figure(f"{name}: took {dict(taken)}; sent {dict(Counter(f'{who} {what}' for who, _, what in sent))}")
        return taken, {int(tid) for _, tid, _ in sent}

    def test_nothing_reaches_a_protected_tickless_core(self):
        self.assertTrue(kernel.ISOLATED)
        run("systemctl stop core-shield-helper")
        buffer = self.start_ftrace(REACH_CPU_3)
        spinner = self.start_spinner()
        self.listen(buffer, "bare")

        ctl("protect 3 --keep")
        window = self.start("core-shield --cpus 3 --page core", env=ENVIRONMENT, stderr=subprocess.DEVNULL)
        wait_for(tracing, "its trace")
        switched = kernel.switches(spinner.pid)
        _, senders = self.listen(buffer, "protected")
        ours = kernel.masks(helper_pid(), window.pid, *pids_of("dbus-daemon", "polkitd")).keys()
        self.assertEqual(senders & ours, set())
        figure(f"the workload was switched out {kernel.switches(spinner.pid) - switched} times")

        (buffer / "tracing_on").write_text("1")  # It does see a sender.
        run("core-shieldctl run --cpus 3 -- sleep 0.5")
        self.assertIn("sched_waking", (buffer / "trace").read_text())


def tracing():
    """Each traced CPU has a ring of this size."""
    return any("max_entries:\t1048576" in fdinfo.read_text()
               for fdinfo in Path(f"/proc/{helper_pid()}/fdinfo").iterdir())


def pids_of(*names):
    return map(int, run(["pidof", *names]).stdout.split())


class Crowd(TracedCase):
    def protect_among(self, threads):
        """The helper's system calls for a protect."""
        crowd = self.start(f"guest-load threads {threads}")
        wait_for(lambda: len(os.listdir(f"/proc/{crowd.pid}/task")) == threads, "the threads")
        buffer = self.start_ftrace({"raw_syscalls/sys_enter": "id >= 0"}, kernel.masks(helper_pid()))
        (buffer / "tracing_on").write_text("1")
        call("Protect", "aubb 1 3 false false")
        (buffer / "tracing_on").write_text("0")
        ctl("release")
        self.end(crowd)
        return sum(int(count) for stats in buffer.glob("per_cpu/*/stats")
                   for count in re.findall(r"^(?:entries|overrun): (\d+)", stats.read_text(), re.MULTILINE))

    def test_system_calls_grow_with_the_threads_and_no_faster(self):
        Monitor(self, "--cpus 2")
        few, some, many = map(self.protect_among, (2, 200, 2000))
        figure(f"system calls with 2, 200 and 2,000 threads: {few}, {some}, {many}")
        self.assertTrue(few < some < many)
        self.assertLess((many - some) / 1800, 1.25 * (some - few) / 198)

    def test_the_helper_answers_meanwhile(self):
        crowd = self.start("guest-load threads 2000")
        wait_for(lambda: len(os.listdir(f"/proc/{crowd.pid}/task")) == 2000, "the threads")
        Monitor(self, "--cpus 2")
        protect = self.start("core-shieldctl protect 3", stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        wait_for(kernel.partitions, "the work to begin")
        answers = 0
        while '"state" s "unprotected"' in call("Status", "b false").stdout:  # Until it is done.
            answers += 1
        figure(f"{answers} answers between the partition's making and the end")
        self.assertEqual(protect.wait(), 0)
        self.assertGreater(answers, 0)
