"""Each short lesson is a real experiment, whose largest cause is the one that it teaches."""

import os
import signal
import subprocess
import unittest

import kernel
import users
from loops import main_part
from support import GuestCase, ctl, figure, report, run, wait_for

LESSONS = ("interrupt-storm", "tlb-shootdown", "priority-inversion", "throttling")


def loads():
    return run("pgrep -x lesson-loop", status=None).stdout


class Lessons(GuestCase):
    def learn(self, lesson, user=None):
        found = report(f"lab --cpus 3 --lesson {lesson}", user)
        self.assertEqual(loads(), "")
        return found

    def largest_interruption(self, lesson):
        """Besides the tick, which a slow emulator makes the largest. The lesson must then say so."""
        self.allow("alice", "trace")
        found = self.learn(lesson, users.local("alice"))
        traced = found["cpus"][0]["interruptions"]
        top = next(each for each in traced["causes"] if each["cause"]["reason"] != "tick-not-nohz-full")
        share = top["lengths"]["total_ns"] / traced["lengths"]["total_ns"]
        figure(f"{share:.0%} of the lost time: {top['cause']}")
        self.assertEqual(found["as_taught"], top is traced["causes"][0])
        return top["cause"]

    def longest_miss(self, lesson, user=None):
        found = self.learn(lesson, user)
        deadlines = found["deadlines"]
        figure(f"{deadlines['causes'][0]['misses']} of {deadlines['missed']} misses")
        self.assertTrue(found["as_taught"])
        return main_part(max(deadlines["misses"], key=lambda miss: miss["length_ns"]))

    def test_interrupt_storm(self):
        cause = self.largest_interruption("interrupt-storm")
        self.assertEqual((cause["kind"], cause["functions"][-1]), ("hard-irq", "timerfd_tmrproc"))

    def test_tlb_shootdown(self):
        self.assertEqual(self.largest_interruption("tlb-shootdown")["reason"], "tlb-shootdown")

    def test_priority_inversion(self):
        self.allow("alice", "trace")
        part = self.longest_miss("priority-inversion", users.local("alice"))
        self.assertEqual((part["cause"], part["name"], part["holder_delays"][0]["name"]),
                         ("lock", "logger", "compressor"))

    def test_throttling(self):
        self.assertEqual(self.longest_miss("throttling")["name"], "cpu.max")

    @unittest.skipUnless(kernel.ON_DISK, "only the testing profile has a user's own systemd")
    def test_throttling_as_a_user(self):
        self.allow("alice", "trace")
        alice = users.local("alice")
        os.environ["XDG_RUNTIME_DIR"] = "/run/user/2001"
        self.addCleanup(os.environ.pop, "XDG_RUNTIME_DIR")
        self.assertEqual(self.longest_miss("throttling", alice)["name"], "cpu.max")

    def test_nothing_is_left_however_it_ends(self):
        for stop in (signal.SIGINT, signal.SIGKILL):
            lesson = self.start("core-shieldctl lab --cpus 3 --lesson throttling", stderr=subprocess.DEVNULL)
            scope = kernel.CGROUPS / kernel.cgroup_of(int(wait_for(loads, "the load")))[1:]
            lesson.send_signal(stop)
            wait_for(lambda: not loads() and not scope.exists(), "the load and its scope to go")
        ctl("protect 3")
        self.assertIn("needs an open core", ctl("lab --cpus 3 --lesson throttling", status=1).stderr)
