"""No way onto a protected core stays open, and the manual's table says what happens to each."""

import contextlib
import os
import signal
import subprocess
import time
import unittest
from pathlib import Path

import kernel
import libbpf
from support import GuestCase, ctl, figure, helper_pid, holders, report, run, wait_for

MANUAL = Path("/opt/guest/docs/reference/protection.md")
ROUTES = {
    "only": "A mask of only", "mixed": "A mixed mask", "all": "A mask of every",
    "read-only": "A mask in read", "rewritten": "A mask that another", "32-bit": "A 32-bit",
    "other": "Setting another", "sq-aff": "io_uring with `SQ_AFF`", "sqpoll": "io_uring with plain",
    "cgroup": "A new top-level",
}
# Under the guard these ask for a mask that the helper trims at once. The trim could come before the
# program's first look, or on Linux 6.12 before its poller inherits the mask. Either reads as "stopped".
TRIMMED_AT_ONCE = ("mixed", "all", "sqpoll")


def promised(column):
    """What the manual says of each route, in its table and below it. Nothing may be protected yet."""
    rows = [[cell.strip() for cell in line.split("|")[1:-1]] for line in MANUAL.read_text().splitlines()]
    index = next(row for row in rows if row[:1] == ["Route"]).index(column)
    cells = {route: next(row[index] for row in rows if row and row[0].startswith(start))
             for route, start in ROUTES.items()}
    if column.startswith("partition") and not kernel.lets_a_cpuset_into_a_partition():
        figure("this kernel stops a new cpuset by itself")
        cells["cgroup"] = "stopped"
    return cells


@contextlib.contextmanager
def helper_frozen():
    helper = helper_pid()
    os.kill(helper, signal.SIGSTOP)
    try:
        wait_for(lambda: kernel.state_of(helper) == "T", "the helper to stop")
        yield
    finally:
        os.kill(helper, signal.SIGCONT)


def has_looked(program):
    """guest-routes sleeps only between two looks."""
    return program.poll() is not None or "nanosleep" in Path(f"/proc/{program.pid}/wchan").read_text()


def is_guard_an_lsm():
    return "bpf" in Path("/sys/kernel/security/lsm").read_text().strip().split(",")


def evicted_pids():
    return {row["pid"] for row in report("intruders")["intruders"] if row["outcome"] == "evicted"}


class Routes(GuestCase):
    def try_one(self, route, patience, head_start=False):
        """The outcome and the PID. With a head start, the helper waits for the program's first look."""
        with helper_frozen() if head_start else contextlib.nullcontext():
            program = self.start(f"guest-routes {route} {patience}", stdout=subprocess.PIPE, text=True)
            wait_for(lambda: not head_start or has_looked(program), "its first look")
        output = program.communicate(timeout=120)[0]
        self.assertEqual(program.returncode, 0, output)
        if route == "cgroup":
            (kernel.CGROUPS / "route").rmdir()
        outcome, *delay = output.split()
        if delay and not head_start:
            figure(f"{route}: evicted after {delay[0]} ms")
        return outcome, program.pid

    def try_all(self, patience):
        return {route: self.try_one(route, patience)[0] for route in ROUTES}

    def test_all_are_open_without_protection(self):
        with kernel.cpusets_on():
            self.assertEqual(self.try_all(0), dict.fromkeys(ROUTES, "open"))

    def hold(self, by):
        """Returns a workload."""
        if kernel.HYBRID:  # Nothing else turns them on there, and the last route needs them.
            self.enterContext(kernel.cpusets_on())
            self.addCleanup(ctl, "release")
        if not kernel.REMOTE:  # Protection does not, and the last route needs them.
            self.add_service("cpusets", "ExecStart=sleep 600\nDelegate=cpuset")
            run("systemctl start cpusets")
        ctl("protect 3")
        _, workload = self.start_run("3", "sleep 600", "sleep")
        if by == "guard" and kernel.REMOTE:
            self.start_service("second", "ExecStart=sleep 600")
            ctl("admit --cpus 3 --unit second")
        self.assertEqual(holders()[3][0], by)
        return workload

    def check(self, by):
        wanted = promised(by)
        workload = self.hold(by)
        outcomes, pids = {}, {}
        for route in ROUTES:
            outcomes[route], pids[route] = self.try_one(route, 3, by == "guard" and route in TRIMMED_AT_ONCE)
            wait_for(lambda: report("status")["state"] == "protected", "calm")
        # The program cannot tell a trim from an eviction. The list of intruders does.
        self.assertEqual(outcomes, {route: wanted[route].replace("trimmed", "evicted") for route in ROUTES})
        self.assertNotIn("open", outcomes.values())
        self.assertEqual(os.sched_getaffinity(workload), {3})
        evicted = {pids[route] for route in ROUTES if wanted[route] == "evicted"}
        self.assertEqual(wait_for(lambda: evicted <= (listed := evicted_pids()) and listed, "their rows"),
                         evicted, pids)
        for _ in range(2):  # The sweep every five seconds could not catch both, so eBPF must.
            self.assertEqual(self.try_one("sqpoll", 3, by == "guard")[0], "evicted")

    def check_frozen(self, by):
        wanted = promised(f"{by}, frozen")
        self.hold(by)
        with helper_frozen():
            self.assertEqual(self.try_all(1), wanted)

    def test_each_is_stopped_or_evicted(self):
        self.check(kernel.IN_PLACE)

    def test_frozen_helper(self):
        self.check_frozen(kernel.IN_PLACE)

    @unittest.skipUnless(kernel.REMOTE, "the two tests above have used the guard")
    def test_guard(self):
        self.check("guard")

    @unittest.skipUnless(kernel.REMOTE, "the two tests above have used the guard")
    def test_guard_with_a_frozen_helper(self):
        self.check_frozen("guard")


class SkippedPrograms(GuestCase):
    """The kernel skips a tracing program while another task is preempted inside it on the same CPU."""

    def test_guard_refuses_without_the_other_programs(self):
        file = Path("/opt/guest/bpf/shield.bpf.o")
        guard = "guard_as_lsm" if is_guard_an_lsm() else "guard_by_return"
        offsets, variables = libbpf.offsets_in(file), bytearray(4096)
        variables[offsets["protected_cpus"]], variables[offsets["online_cpus"]] = 0b1000, 0b1111
        with libbpf.Object(file, lambda name, _: name == guard) as shield:
            shield.store(".bss", 0, bytes(variables.rstrip(b"\0")))
            shield.attach()
            for route in ("only", "read-only", "32-bit", "other"):
                self.assertEqual(run(f"guest-routes {route} 1").stdout.strip(), "stopped", route)
            run("taskset -c 2,3 chrt --batch 0 taskset -c 1 true")

    def test_askers_that_preempt_each_other_get_no_turn(self):
        if not is_guard_an_lsm():
            self.skipTest("without BPF LSM, the kernel can skip the guard itself")
        ctl("protect 3")
        for name in ("one", "two"):
            self.start_service(name, "ExecStart=sleep 600")
            ctl(f"admit --cpus 3 --unit {name}")
        self.assertEqual(holders()[3][0], "guard")
        finish = self.start_askers("taskset -c 1 guest-load ask 3", 3)
        time.sleep(10)
        requests, turns = finish()
        skipped = sum(int(facts.get("recursion_misses", 0)) for facts in libbpf.programs_of(helper_pid()))
        figure(f"{requests:,} requests, {skipped:,} skipped runs, {turns} turns on the core")
        self.assertGreater(requests, 1000)
        self.assertEqual(turns, 0)
