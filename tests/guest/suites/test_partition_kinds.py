"""Each workload gets the quietest kind of partition under which its threads still spread."""

import os
import time
import unittest
from pathlib import Path

import kernel
from support import GuestCase, ctl, holders, wait_for


def kind():
    return Path(kernel.CGROUPS, holders()[3][1][1:], "cpuset.cpus.partition").read_text().strip()


@unittest.skipUnless(kernel.REMOTE and not kernel.ISOLATED, "no partition can balance a workload here")
class Kinds(GuestCase):
    def start_threads(self, how):
        _, pid = self.start_run("2-3", f"guest-load spread {how}", "guest-load")
        return [kernel.wait_for_thread(pid, name) for name in ("first", "second")]

    def wait_until_spread(self, threads):
        wait_for(lambda: {kernel.last_cpu(tid) for tid in threads} == {2, 3}, "the threads to spread")

    def test_threads_that_do_not_pin_themselves_are_balanced(self):
        ctl("protect 2-3")
        self.assertEqual(kind(), "isolated")
        threads = self.start_threads("")
        self.wait_until_spread(threads)
        time.sleep(3)
        self.assertEqual(kind(), "root")

    def test_option_pinned_never_balances(self):
        ctl("protect 2-3 --pinned")
        self.start_threads("")
        self.assertEqual(kind(), "isolated")

    def test_pinned_threads_are_isolated_until_one_lets_go(self):
        before = kernel.snapshot()
        ctl("protect 2-3")
        first, second = threads = self.start_threads("pinned")
        wait_for(lambda: kind() == "isolated", "an isolated partition")
        self.assertEqual((kernel.CGROUPS / "cpuset.cpus.isolated").read_text(), "2-3\n")
        self.assertEqual([os.sched_getaffinity(tid) for tid in threads], [{2}, {3}])

        os.sched_setaffinity(second, {2})
        os.sched_setaffinity(second, {2, 3})
        self.wait_until_spread(threads)
        self.assertEqual((kind(), os.sched_getaffinity(first)), ("root", {2}))
        os.sched_setaffinity(second, {3})
        time.sleep(3)
        self.assertEqual(kind(), "root")
        ctl("release")
        self.assertRestored(before)
