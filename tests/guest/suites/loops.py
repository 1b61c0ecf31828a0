"""Running guest-loop under a deadline, and holding what Core Shield says against the loop's own log."""

import json
import struct
from collections import Counter
from contextlib import contextmanager
from pathlib import Path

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


def logged_misses(text):
    """The start and the length of each."""
    return [tuple(map(int, line.split()[1:])) for line in text.splitlines() if line.startswith("missed ")]


def main_part(miss):
    return next(part for part in miss["parts"] if part["cause"] == miss["cause"])


def cause_of(miss, expected):
    """While the loop itself runs, the emulator really stops it to run the other CPUs. On a slow host that
    takes most of the time. The loop's trouble must then come second, with at least a tenth."""
    if miss["cause"] != "hypervisor" or expected not in ("own-work", "page-fault"):
        return miss["cause"]
    ns, cause = max((part["ns"], part["cause"]) for part in miss["parts"] if part["cause"] != "hypervisor")
    return cause if ns >= miss["length_ns"] / 10 else miss["cause"]


class LoopCase(GuestCase):
    def watch(self, command, options="", user=None):
        """The summary of `monitor`, with the loop's log as "logged"."""
        done = ctl(f"monitor --cpus 3 --json --deadline 50ms {options} -- {command}", user)
        summary = json.loads(done.stdout)
        self.assertEqual(summary["waits"]["lost_events"], 0)
        return summary | {"logged": logged_misses(done.stderr)}

    def assertAgrees(self, deadlines, logged, cause, name=None, fewest=20, slack=1):
        """Returns the misses that have that cause. `slack` widens the tolerances for single misses."""
        misses = deadlines["misses"]
        found = Counter((miss["cause"], main_part(miss)["name"]) for miss in misses)
        ours, theirs = sum(miss["length_ns"] for miss in misses), sum(length for _, length in logged)
        figure(f"{deadlines['missed']} misses, {len(logged)} in its log, {ours / max(theirs, 1):.2%} of "
               f"their length: {dict(found)}")
        self.assertGreaterEqual(len(logged), fewest)
        self.assertEqual(deadlines["missed"], len(misses))
        self.assertAlmostEqual(len(misses), len(logged), delta=0.02 * slack * len(logged))
        self.assertAlmostEqual(ours, theirs, delta=0.05 * theirs)
        for miss in misses:
            self.assertEqual(sum(part["ns"] for part in miss["parts"]), miss["length_ns"])
        lengths = dict(logged)
        apart = [abs(miss["length_ns"] / lengths[miss["start_ns"]] - 1) for miss in misses
                 if miss["start_ns"] in lengths]
        self.assertGreaterEqual(sum(each <= 0.05 * slack for each in apart), 0.95 * len(logged), apart)
        right = [miss for miss in misses
                 if cause_of(miss, cause) == cause and name in (None, main_part(miss)["name"])]
        self.assertGreaterEqual(len(right), (1 - 0.05 * slack) * len(misses),
                                [miss for miss in misses if miss not in right][:2])
        return right

    def assertExplains(self, command, cause, name=None, fewest=20, slack=1):
        summary = self.watch(command)
        return self.assertAgrees(summary["deadlines"], summary["logged"], cause, name, fewest, slack)
