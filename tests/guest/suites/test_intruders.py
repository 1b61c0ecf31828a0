"""Requests for a protected core: redirected on request, allowed afterwards, and counted in a storm."""

import os
import subprocess
import time
import unittest

import kernel
from support import GuestCase, ctl, figure, helper_pid, report, run, wait_for

ASK = """
import ctypes, os
mask = (ctypes.c_uint64 * 16)(8)
result = ctypes.CDLL(None).sched_setaffinity(0, ctypes.sizeof(mask), mask)
print(result, sum(mask), sorted(os.sched_getaffinity(0)))
"""


def rows_of(pid):
    return [row for row in report("intruders")["intruders"] if row["pid"] == pid]


class Redirect(GuestCase):
    @unittest.skipIf(kernel.LOCKDOWN, "lockdown forbids it")
    def test_request_succeeds_elsewhere_and_the_buffer_is_intact(self):
        self.assertEqual(report("protect 3 --redirect")["protections"][0]["options"], ["redirect"])
        stress = self.start_named("taskset -c 3 stress -q -c 1", "stress")
        worker = wait_for(lambda: kernel.children_of(stress.pid), "its worker")[0]
        self.assertEqual(os.sched_getaffinity(worker), {0, 1, 2})
        [row] = rows_of(stress.pid)
        self.assertEqual((row["outcome"], row["asked"], row["granted"]), ("redirected", [3], [0, 1, 2]))
        self.end(stress)

        self.assertEqual(run(["python3", "-c", ASK]).stdout, "0 8 [0, 1, 2]\n")
        self.assertEqual(ctl(f"run --cpus 3 -- python3 -c '{ASK}'").stdout, "0 8 [3]\n")
        for route in ("read-only", "rewritten", "32-bit", "other"):
            self.assertEqual(run(f"guest-routes {route} 1").stdout, "stopped\n", route)
        ctl("release")
        ctl("protect 3")
        self.assertEqual(run(["python3", "-c", ASK]).stdout, "-1 8 [0, 1, 2]\n")
        self.assertIn("other options", ctl("protect 3 --redirect", status=1).stderr)

    @unittest.skipUnless(kernel.LOCKDOWN, "needs lockdown=integrity")
    def test_lockdown_refuses_it_with_the_reason(self):
        before = kernel.snapshot()
        self.assertIn("kernel lockdown", ctl("protect 3 --redirect", status=1).stderr)
        self.assertRestored(before)


class Intruders(GuestCase):
    def test_storm_is_one_row_and_takes_no_memory(self):
        ctl("protect 3")
        storm = self.start("guest-load storm")
        wait_for(lambda: sum(row["count"] for row in rows_of(storm.pid)) > 1000, "the storm")
        time.sleep(6)  # The first upkeep and the first save have run.
        start, before = rows_of(storm.pid)[0]["count"], kernel.memory_kib(helper_pid())
        wait_for(lambda: rows_of(storm.pid)[0]["count"] > start + 100_000, "more attempts")
        [row], after = rows_of(storm.pid), kernel.memory_kib(helper_pid())
        figure(f"{row['count'] - start} attempts; the helper went from {before} to {after} KiB")
        self.assertLess(after - before, 256)  # Three bytes for each would be more.
        self.assertEqual((row["outcome"], report("intruders")["lost_events"]), ("refused", 0))

    def test_allow_admits_it_or_says_how_to_start_it(self):
        ctl("protect 3")
        pinner = self.start_named("guest-load pin 3", "self-pinner")
        ended = self.start("taskset -c 3 true", stderr=subprocess.DEVNULL)
        ended.wait()
        wait_for(lambda: rows_of(pinner.pid), "its row")
        self.assertIn("core-shieldctl run --cpus 3 -- COMMAND", ctl(f"allow {ended.pid}", status=1).stderr)
        self.assertIn("Admitted self-pinner", ctl(f"allow {pinner.pid}").stdout)
        self.assertEqual((os.sched_getaffinity(pinner.pid), rows_of(pinner.pid)), ({3}, []))
        self.assertIn("not among the intruders", ctl("allow 1", status=2).stderr)
