"""Two CPUs, no systemd and no system bus: the helper on the quickstart's private bus."""

import json
import os
from pathlib import Path

import kernel
import users
from support import GuestCase, ctl, report, run, task


def daemons():
    names = [path.read_text().strip() for path in Path("/proc").glob("[0-9]*/comm")]
    return [name for name in names if name in ("dbus-daemon", "polkitd", "core-shield-hel")]


class WithoutSystemd(GuestCase):
    def test_main_job_in_a_plain_cgroup(self):
        bystander = self.start_named("taskset -c 1 sleep 600", "sleep")
        tree, masks = kernel.cgroup_tree(), kernel.masks(1, bystander.pid)
        self.open_bus()
        runner, spinner = self.start_run("1", "core-shieldctl spin", "spinner")
        run("taskset -c 1 true", status=1)
        cpu = report("monitor --cpus 1 --duration 2")["cpus"][0]
        self.assertEqual([row["pid"] for row in cpu["tasks"] if not row["kernel"]], [spinner])
        self.assertTrue(task(cpu, spinner)["workload"])
        self.assertEqual([(row["name"], row["outcome"]) for row in report("intruders")["intruders"]],
                         [("sleep", "evicted"), ("taskset", "refused")])
        self.assertIn("no housekeeping CPU", ctl("protect 0", status=2).stderr)
        runner.terminate()
        runner.wait(60)
        self.assertEqual((kernel.cgroup_tree(), kernel.masks(1, bystander.pid)), (tree, masks))

    def test_closing_the_bus_releases_and_stops_everything(self):
        tree = kernel.cgroup_tree()
        bus = self.open_bus()
        ctl("protect 1")
        self.assertEqual(len(daemons()), 3)
        bus.stdin.close()
        self.assertEqual(bus.wait(90), 0)
        self.assertEqual((kernel.cgroup_tree(), daemons()), (tree, []))
        self.assertEqual(list(Path("/run").glob("core-shield-bus*")), [])

    def test_pids_are_those_of_the_helpers_namespace(self):
        script = ("core-shieldctl spin --cpus 1 & echo $! >&2; "
                  "core-shieldctl monitor --cpus 1 --duration 3 --workload $! --json")
        self.start_named("guest-load pin 1 outsider", "outsider")
        done = run(["unshare", "--pid", "--fork", "--mount-proc", "private-bus.sh", "sh", "-c", script])
        spinner = int(done.stderr.split()[0])
        cpu = json.loads(done.stdout)["cpus"][0]
        self.assertEqual((task(cpu, spinner)["name"], task(cpu, spinner)["workload"]), ("spinner", True))
        self.assertGreater(task(cpu, 0)["run_ns"], 0.2 * cpu["interval_ns"])  # The outsider, unnamed.
        self.assertTrue(0.2 < cpu["ownership"] < 0.7, cpu["ownership"])

    def test_user_under_sudo_can_give_a_password(self):
        terminal = users.Terminal(
            ["env", "SUDO_UID=2001", "SUDO_GID=2001", "SUDO_USER=alice", "private-bus.sh",
             "core-shieldctl", "run", "--cpus", "1", "--", "id", "-un"], lambda: None)
        self.assertEqual(terminal.answer("alice\n").finish(), 0, terminal.screen)
        self.assertTrue(terminal.screen.rstrip().endswith("alice"), terminal.screen)
        self.assertFalse(os.path.lexists("/run/dbus/system_bus_socket"))

    def test_lab_on_two_cpus(self):
        self.open_bus()
        findings = report("lab --duration 5")
        self.assertEqual(findings["cpu"], 1)
        self.assertLessonHolds(findings)
        self.assertEqual((kernel.lab_loads(), kernel.partitions()), ([], []))

    def test_no_bus_at_all(self):
        self.assertEqual(report("monitor --cpus 1 --duration 0.3")["source"], "proc")
        self.assertIn("no system bus", ctl("protect 1", status=1).stderr)
