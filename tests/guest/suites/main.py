"""Runs suites inside the guest, and leaves the results where the host's verdict looks."""

import json
import os
import sys
import time
import unittest
from pathlib import Path


class Result(unittest.TextTestResult):
    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.passed = []
        self.shown = set()
        self.began = 0

    def startTest(self, test):
        self.began = time.monotonic()
        super().startTest(test)

    def getDescription(self, test):
        return test.id()

    def stopTest(self, test):
        """Shows a failure at once: a later time-out must not hide it."""
        for _, trace in (self.failures + self.errors):
            if trace not in self.shown:
                self.shown.add(trace)
                self.stream.writeln(trace)
        super().stopTest(test)

    def printErrors(self):
        pass

    def addSuccess(self, test):
        self.passed.append(test.id())
        self.stream.write(f"({time.monotonic() - self.began:.0f} s) ")
        super().addSuccess(test)


def each_test(suite):
    for member in suite:
        yield from each_test(member) if isinstance(member, unittest.TestSuite) else [member]


def main():
    if not Path("/opt/guest/job").exists():
        sys.exit("These tests change the kernel's state. They run only in the guest: see boot.py.")
    os.sched_setaffinity(0, os.sched_getaffinity(1))
    named = each_test(unittest.defaultTestLoader.loadTestsFromNames(sys.argv[1:]))
    suite = unittest.TestSuite(dict.fromkeys(named))  # One may be named by itself and by its module.
    result = unittest.TextTestRunner(sys.stdout, verbosity=2, resultclass=Result).run(suite)
    failed = [test.id() for test, _ in result.failures + result.errors]
    Path("/mnt/out/results.json").write_text(json.dumps({"passed": result.passed, "failed": failed}))


main()
