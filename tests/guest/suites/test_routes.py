"""No way onto a protected core stays open, and the manual's table says what happens to each."""

import os
import signal
import unittest
from pathlib import Path

import kernel
from support import GuestCase, ctl, figure, helper_pid, holders, report, run, wait_for

MANUAL = Path("/opt/guest/protection.md")
ROUTES = {
    "only": "A mask of only", "mixed": "A mixed mask", "all": "A mask of every",
    "read-only": "A mask in read", "rewritten": "A mask that another", "32-bit": "A 32-bit",
    "other": "Setting another", "sq-aff": "io_uring with `SQ_AFF`", "sqpoll": "io_uring with plain",
    "cgroup": "A new top-level",
}


def promised(column, outcomes):
    """What the manual says of each route, in its table and below it."""
    rows = [[cell.strip() for cell in line.split("|")[1:-1]] for line in MANUAL.read_text().splitlines()]
    index = next(row for row in rows if row[:1] == ["Route"]).index(column)
    cells = {route: next(row[index] for row in rows if row and row[0].startswith(start))
             for route, start in ROUTES.items()}
    if outcomes["cgroup"] == "stopped" and column.startswith("partition"):
        cells["cgroup"] = "stopped"
    return {route: outcome.replace("trimmed", "evicted") for route, outcome in cells.items()}


class Routes(GuestCase):
    def try_all(self, patience, between=lambda: None):
        outcomes, delays = {}, {}
        for route in ROUTES:
            outcomes[route], *delay = run(f"guest-routes {route} {patience}").stdout.split()
            delays.update({route: f"{milliseconds} ms" for milliseconds in delay})
            if route == "cgroup":
                (kernel.CGROUPS / "route").rmdir()
            between()
        if delays:
            figure(f"evicted after: {delays}")
        return outcomes

    def test_all_are_open_without_protection(self):
        if not kernel.V1:
            controllers = kernel.CGROUPS / "cgroup.subtree_control"
            controllers.write_text("+cpuset")
            self.addCleanup(controllers.write_text, "-cpuset")
        self.assertEqual(self.try_all(0), dict.fromkeys(ROUTES, "open"))

    def hold(self, by):
        """Returns a workload."""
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
        workload = self.hold(by)
        outcomes = self.try_all(3, lambda: wait_for(lambda: report("status")["state"] == "protected", "calm"))
        wanted = promised(by, outcomes)
        for route in ("mixed", "all", "sqpoll") if by == "guard" else ():  # A trim can beat the look.
            wanted[route] = "stopped" if outcomes[route] == "stopped" else wanted[route]
        self.assertEqual(outcomes, wanted)
        self.assertNotIn("open", outcomes.values())
        self.assertEqual(os.sched_getaffinity(workload), {3})
        evicted = [row for row in report("intruders")["intruders"] if row["outcome"] == "evicted"]
        self.assertEqual(len(evicted), [outcomes[each] for each in ("sq-aff", "sqpoll",
                                                                    "cgroup")].count("evicted"), evicted)
        for _ in range(2):  # The sweep every five seconds could not catch both, so eBPF must.
            self.assertNotIn("open", run("guest-routes sqpoll 3").stdout)

    def check_frozen(self, by):
        self.hold(by)
        helper = helper_pid()
        os.kill(helper, signal.SIGSTOP)
        try:
            outcomes = self.try_all(1)
        finally:
            os.kill(helper, signal.SIGCONT)
        self.assertEqual(outcomes, promised(f"{by}, frozen", outcomes))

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
