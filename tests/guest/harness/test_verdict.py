"""The harness must not take silence, or a hurt kernel, for a pass."""

import json
import tempfile
import unittest
from pathlib import Path

from . import verdict

GOOD = json.dumps({"passed": ["one"], "failed": []})


def judge(log="[ 1.0] booted\n", results=GOOD, timed_out=False, journal=None):
    with tempfile.TemporaryDirectory() as folder:
        for name, text in (("kernel.log", log), ("results.json", results), ("journal.log", journal)):
            if text is not None:
                Path(folder, name).write_text(text)
        return verdict.problems(Path(folder), timed_out)


class Verdict(unittest.TestCase):
    def test_clean_run_passes(self):
        self.assertEqual(judge(), [])

    def test_requested_backtrace_is_no_trouble(self):
        self.assertEqual(judge(log="NMI backtrace for cpu 3\nCall Trace:\n"), [])

    def test_kernel_trouble_fails(self):
        for line in ("WARNING: CPU: 3 PID: 7 at kernel/cgroup/cpuset.c:1", "Oops: int3: 0000 [#1]",
                     "BUG: soft lockup - CPU#0", "Kernel panic - not syncing",
                     "rcu: INFO: rcu_preempt detected stalls on CPUs/tasks:"):
            self.assertEqual(judge(log=f"[ 9.1] {line}\n"), [f"kernel: [ 9.1] {line}"])

    def test_sanitizer_report_fails(self):
        for line in ("==7==ERROR: AddressSanitizer: heap-use-after-free", "a.cpp:1:2: runtime error: shift"):
            self.assertEqual(judge(journal=f"started\n{line}\n"), [line])

    def test_time_out_fails(self):
        self.assertEqual(judge(timed_out=True), ["the guest froze, or ran out of time"])

    def test_missing_or_empty_results_fail(self):
        for results in (None, "", "{}", '{"passed": [], "failed": []}'):
            self.assertEqual(len(judge(results=results)), 1, results)
        self.assertEqual(len(judge(log=None)), 1)

    def test_failed_test_is_named(self):
        results = json.dumps({"passed": ["one"], "failed": ["two"]})
        self.assertEqual(judge(results=results), ["failed: two"])
