"""No way onto a protected core stays open, and the manual's table says what happens to each."""

import os
import signal
from pathlib import Path

import kernel
from support import GuestCase, ctl, figure, helper_pid, report, run, wait_for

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
    if outcomes["cgroup"] == "stopped" and kernel.SERIES != "6.1" and not kernel.V1:
        cells["cgroup"] = "stopped"
    return cells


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

    def test_each_is_stopped_or_evicted(self):
        ctl("protect 3")
        _, workload = self.start_run("3", "sleep 600", "sleep")
        outcomes = self.try_all(3, lambda: wait_for(lambda: report("status")["state"] == "protected", "calm"))
        self.assertEqual(outcomes, promised("cgroup v1" if kernel.V1 else "cgroup v2", outcomes))
        self.assertNotIn("open", outcomes.values())
        self.assertEqual(os.sched_getaffinity(workload), {3})
        evicted = [row for row in report("intruders")["intruders"] if row["outcome"] == "evicted"]
        self.assertEqual(len(evicted), list(outcomes.values()).count("evicted"), evicted)
        for _ in range(2):  # The sweep every five seconds could not catch both, so eBPF must.
            self.assertIn("evicted", run("guest-routes sqpoll 3").stdout)

    def test_frozen_helper(self):
        ctl("protect 3")
        helper = helper_pid()
        os.kill(helper, signal.SIGSTOP)
        try:
            outcomes = self.try_all(1)
        finally:
            os.kill(helper, signal.SIGCONT)
        self.assertEqual(outcomes, promised(f"cgroup v{1 if kernel.V1 else 2}, frozen", outcomes))
