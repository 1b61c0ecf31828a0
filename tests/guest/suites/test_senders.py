"""IPIs are traced to who sent them, on any architecture, and some senders have a remedy."""

import os
import subprocess
import time
import unittest

import kernel
from support import Monitor, ctl, events, load_kvm, report, wait_for
from test_interruptions import KNOWS_SENDERS, TraceCase, causes, turns

# It spins on CPU 3, and now and then gives the kernel's scanner more to do.
MEMORY_USER = """
import mmap, os, sys, time
os.sched_setaffinity(0, {3})
while True:
    pages = mmap.mmap(-1, 4 << 20, mmap.MAP_PRIVATE)
    pages.madvise(mmap.MADV_NOHUGEPAGE)
    pages[::4096] = b"x" * 1024
    pages.madvise(getattr(mmap, sys.argv[1]))
    end = time.monotonic() + 1
    while time.monotonic() < end:
        pass
"""


@unittest.skipUnless(KNOWS_SENDERS, "this kernel does not tell who sent an IPI")
class Senders(TraceCase):
    def assertNames(self, advice, reason, sender, remedy):
        workload = self.start(["python3", "-c", MEMORY_USER, advice])
        wait_for(lambda: kernel.masks(workload.pid) == {workload.pid: {3}}, "it to pin itself")
        ctl("protect 3 --keep")
        monitor = Monitor(self, "--cpus 3 --threshold 0")
        time.sleep(6)
        cpu = self.finish(monitor)
        self.assertIn(remedy, causes(cpu, reason=reason)[0]["advice"])
        self.assertEqual({turn["actor"]["name"] for turn in turns(cpu, reason=reason)}, {sender})

    def test_ksm(self):
        self.set("/sys/kernel/mm/ksm/run", "1")
        self.assertIn("ksm", [each["id"] for each in report("doctor")["findings"]])
        self.assertNames("MADV_MERGEABLE", "ksm", "ksmd", "/sys/kernel/mm/ksm/run")

    @unittest.skipIf(kernel.PREEMPT_RT, "PREEMPT_RT has no transparent huge pages")
    def test_khugepaged(self):
        self.set("/sys/kernel/mm/transparent_hugepage/enabled", "madvise")
        self.set("/sys/kernel/mm/transparent_hugepage/khugepaged/scan_sleep_millisecs", "100")
        self.assertNames("MADV_HUGEPAGE", "khugepaged", "khugepaged", "transparent_hugepage/enabled")

    def test_overhead_is_our_own_noise(self):
        self.start_run("3", "core-shieldctl spin", "spinner")
        monitor = Monitor(self, "--cpus 3 --threshold 0")
        ctl("overhead --duration 0.2")
        own = causes(self.finish(monitor), reason="core-shield")
        self.assertIn("Core Shield's own noise", own[0]["advice"])
        self.assertEqual(events(), ["own-noise"])

    def test_ipi_is_no_device(self):
        reader = self.start("taskset -c 3 chrt --fifo 1 cat", stdin=subprocess.PIPE,
                            stdout=subprocess.DEVNULL)
        monitor = self.trace(self.start_spinner())
        for _ in range(5):  # Quickly, or ticks would fill the 256 timelines that the summary keeps.
            time.sleep(0.05)
            os.write(reader.stdin.fileno(), b"wake up")
        rows = ("IPI0", "IPI1") if kernel.ARM64 else ("RES", "CAL")
        cpu = monitor.stop()["cpus"][0]  # Too short a trace for its sums to be compared.
        senders = [turn["actor"] for row in rows for turn in turns(cpu, name=row)]
        self.assertIn("python3", [each and each["name"] for each in senders])
        self.assertEqual([each for each in causes(cpu) if "move this IRQ" in each["advice"]], [])
        ctl("protect 3")
        self.assertNotRegex(str(report("status")["remaining"]), "IPI|arch_timer")


@unittest.skipUnless(KNOWS_SENDERS, "this kernel does not tell who sent an IPI")
class VmExits(TraceCase):
    def test_only_the_first_count_interrupts(self):
        load_kvm()
        self.start_run("3", "core-shieldctl spin", "spinner")
        for is_first in (True, False):
            monitor = Monitor(self, "--cpus 3 --threshold 0")
            ctl("monitor --cpus 2 --vms --duration 0.3")
            time.sleep(1)
            self.assertEqual(bool(causes(self.finish(monitor), reason="core-shield")), is_first)
            self.assertEqual(events(), ["own-noise"])
