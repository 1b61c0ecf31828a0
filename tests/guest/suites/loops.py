"""Running guest-loop under a deadline, and holding what Core Shield says against the loop's own log."""

import json
import re
import struct
from collections import Counter
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import libbpf
from support import GuestCase, ctl, figure


@contextmanager
def delays(program, length_ms, pause_ms):
    """Holds CPU 3 up, by ebpf/delays.bpf.c. It gives a function that stops that, and tells its time."""
    with libbpf.Object(Path("/opt/guest/delays.bpf.o"), lambda name, _: name == program) as loaded:
        loaded.attach()
        loaded.store("delays", 0, struct.pack("QQ", int(length_ms * 1e6), int(pause_ms * 1e6)))

        def stop():
            loaded.detach()
            return struct.unpack("4Q", loaded.load("delays", 0))[3]

        yield stop


class Logged(NamedTuple):
    """A cycle that missed the deadline, or may have. It was from `least_ns` to `most_ns` long."""

    missed: bool
    least_ns: int
    most_ns: int


def logged_cycles(text):
    """By their start."""
    lines = re.findall(r"^(missed|maybe) (\d+) (\d+) (\d+)$", text, re.MULTILINE)
    return {int(start): Logged(word == "missed", int(least), int(most)) for word, start, least, most in lines}


def logged_misses(text):
    """The least length of each."""
    return [cycle.least_ns for cycle in logged_cycles(text).values() if cycle.missed]


def main_part(miss, cause=None):
    return next(part for part in miss["parts"] if part["cause"] == (cause or miss["cause"]))


def cause_of(miss, stall):
    """While the loop itself runs, the emulator really stops it to run the other CPUs, which shows as the
    cause `stall`. On a slow host that takes most of the time. The loop's trouble must then come second,
    with at least a tenth."""
    if miss["cause"] != stall:
        return miss["cause"]
    ns, cause = max(((part["ns"], part["cause"]) for part in miss["parts"] if part["cause"] != stall),
                    default=(0, stall))
    return cause if ns >= miss["length_ns"] / 10 else stall


class LoopCase(GuestCase):
    def watch(self, command, options="", user=None):
        """The summary of `monitor`, with the loop's log as "logged"."""
        done = ctl(f"monitor --cpus 3 --json --deadline 50ms {options} -- {command}", user)
        summary = json.loads(done.stdout)
        self.assertEqual(summary["waits"]["lost_events"], 0)
        return summary | {"logged": logged_cycles(done.stderr)}

    def assertFindsMisses(self, deadlines, logged, fewest=20):
        """Returns them."""
        misses = deadlines["misses"]
        ours = {miss["start_ns"]: miss["length_ns"] for miss in misses}
        theirs = {start: cycle.least_ns for start, cycle in logged.items() if cycle.missed}
        share = sum(ours.get(start, 0) for start in theirs) / max(sum(theirs.values()), 1)
        found = Counter((miss["cause"], main_part(miss)["name"]) for miss in misses)
        figure(f"{deadlines['missed']} misses, {len(theirs)} in its log, {share:.2%} of their length: "
               f"{dict(found)}")
        self.assertGreaterEqual(len(theirs), fewest)
        self.assertEqual(deadlines["missed"], len(ours))
        self.assertEqual({start: logged[start] for start in theirs.keys() - ours.keys()}, {}, "Overlooked")
        for miss in misses:
            self.assertIn(miss["start_ns"], logged, miss)
            cycle = logged[miss["start_ns"]]
            self.assertTrue(cycle.least_ns <= miss["length_ns"] <= cycle.most_ns, (cycle, miss))
            self.assertEqual(sum(part["ns"] for part in miss["parts"]), miss["length_ns"])
        # The cycle before a late wake-up may have been a miss too, but seldom was.
        self.assertLessEqual(len(ours) - len(theirs), 2 + 0.02 * len(theirs))
        self.assertAlmostEqual(share, 1, delta=0.05)
        return misses

    def assertCauses(self, misses, cause, name=None, stall=None):
        """Returns the misses that have that cause."""
        right = [miss for miss in misses
                 if cause_of(miss, stall) == cause and name in (None, main_part(miss, cause)["name"])]
        self.assertGreaterEqual(len(right), 0.95 * len(misses),
                                [miss for miss in misses if miss not in right][:2])
        return right

    def misses_of(self, command, fewest=20):
        summary = self.watch(command)
        return self.assertFindsMisses(summary["deadlines"], summary["logged"], fewest)

    def assertExplains(self, command, cause, name=None, stall=None):
        return self.assertCauses(self.misses_of(command), cause, name, stall)
