"""What breaks a protection is noticed, repaired if it can be, and told."""

import contextlib
import os
import unittest
from pathlib import Path

import kernel
from support import GuestCase, ctl, events, report, run, wait_for

PARTITION = kernel.CGROUPS / "system.slice/guest-job.service/coreshield-cpus/cpuset.cpus.partition"
needs_partition = unittest.skipUnless(kernel.REMOTE, "the guard holds the core here")


def state():
    return report("status")["state"]


class Repair(GuestCase):
    def setUp(self):
        super().setUp()
        self.bystander = self.start_named("taskset -c 1 sleep 600", "sleep").pid
        self.workload = self.start_named("sleep 600", "sleep").pid
        self.before = kernel.snapshot()
        ctl("protect 3")
        ctl(f"admit --cpus 3 --pid {self.workload}")

    def assertHolds(self):
        wanted = {1: {0, 1, 2}, self.bystander: {1}, self.workload: {3}}
        with contextlib.suppress(AssertionError):
            wait_for(lambda: kernel.masks(*wanted) == wanted, "the masks to be right")
        self.assertEqual(kernel.masks(*wanted), wanted, ctl("status").stdout)
        run("taskset -c 3 true", status=1)

    def assertWhole(self):
        wait_for(lambda: state() == "protected", "the repair")
        if kernel.REMOTE:
            self.assertEqual(PARTITION.read_text(), "isolated\n")
        self.assertHolds()

    def test_slice_that_claims_the_core(self):
        self.addCleanup(run, "systemctl stop user.slice")
        self.addCleanup(run, "systemctl revert user.slice")
        run("systemctl start user.slice")
        run("systemctl set-property --runtime user.slice AllowedCPUs=0-3")
        if kernel.REMOTE:
            wait_for(lambda: "rival" in events(), "it to be noticed")
            self.assertIn("user.slice claims CPUs 0-3", ctl("status").stdout)
        wait_for(lambda: state() == "protected", "calm")
        self.assertHolds()
        run("systemd-run --quiet --scope --slice user.slice taskset -c 3 true", status=1)
        inside = self.start_named("systemd-run --quiet --scope --slice user.slice sleep 600", "sleep")
        wait_for(lambda: os.sched_getaffinity(inside.pid) == {0, 1, 2}, "a newcomer to be kept off")
        self.end(inside)

        run("systemctl set-property --runtime user.slice AllowedCPUs=0-2")
        self.assertWhole()

    @needs_partition
    def test_partition_is_repaired_but_not_fought_over(self):
        for count in (1, 2, 3):
            PARTITION.write_text("member")
            wait_for(lambda: events().count("partition") == count, "the repair")
            self.assertWhole()
        PARTITION.write_text("member")
        wait_for(lambda: "keeps breaking" in report("status")["protections"][0]["problem"], "a back-off")
        self.assertEqual((state(), PARTITION.read_text()), ("partial", "member\n"))
        self.assertIn('"member"', ctl("run --cpus 3 -- true", status=1).stderr)
        self.assertHolds()
        ctl("release")
        self.assertRestored(self.before)

    def test_slice_that_was_stopped_is_made_anew(self):
        run("systemctl stop coreshield_3.slice")
        wait_for(lambda: "partition" in events(), "the repair")
        self.assertWhole()
        ctl("release")
        self.assertRestored(self.before)

    @needs_partition
    def test_partition_that_was_given_other_cpus_is_made_anew(self):
        PARTITION.with_suffix(".exclusive").write_text("2")
        wait_for(lambda: "partition" in events(), "the repair")
        self.assertWhole()
        ctl("release")
        self.assertRestored(self.before)

    def test_reloads_of_systemd(self):
        for verb in ("daemon-reload", "daemon-reexec"):
            run(f"systemctl {verb}")
            self.assertWhole()

    def test_hotplug(self):
        self.addCleanup(kernel.restore, self.before)
        for count, cpu in enumerate((2, 3)):
            switch = Path(f"/sys/devices/system/cpu/cpu{cpu}/online")
            self.addCleanup(switch.write_text, "1")
            switch.write_text("0")
            wait_for(lambda: events().count("hotplug") == 2 * count + 1, "the news")
            self.assertEqual("went offline" in report("status")["protections"][0]["problem"], cpu == 3)
            switch.write_text("1")
            wait_for(lambda: events().count("hotplug") == 2 * count + 2, "the news")
            self.assertWhole()

    def test_resume(self):
        self.addCleanup(Path("/sys/power/pm_test").write_text, "none")
        Path("/sys/power/pm_test").write_text("freezer")  # The guest's disk would not survive more.
        Path("/sys/module/suspend/parameters/pm_test_delay").write_text("1")
        Path("/sys/power/state").write_text("freeze")
        wait_for(lambda: "resume" in events(), "the news")
        self.assertWhole()
