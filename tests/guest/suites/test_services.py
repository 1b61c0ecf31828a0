"""Nothing but the CPUs changes for a service, a session, or what runs in them."""

import os
import signal
import subprocess
import unittest
from pathlib import Path

import kernel
import users
from support import GuestCase, ctl, figure, helper_pid, holders, on, property_of, report, run, wait_for

WITH_WORKER = "ExecStart=sh -c 'sleep 600 & exec sleep 601'\nMemoryMax=64M\nExecReload=touch /tmp/reloaded"
UNIT = "/system.slice/desk.service"
needs_v2 = unittest.skipIf(kernel.HYBRID, "on cgroup v1, limits are in hierarchies that nothing here touches")


def memory_limit_of(pid):
    """The tightest above it."""
    own = kernel.CGROUPS / kernel.cgroup_of(pid)[1:]
    limits = [(folder / "memory.max").read_text()
              for folder in (own, *own.parents) if (folder / "memory.max").exists()]
    return min((int(limit) for limit in limits if limit != "max\n"), default=None)


def has_ended(pid):
    return not Path(f"/proc/{pid}").exists()


class Services(GuestCase):
    def start_desk(self, settings=WITH_WORKER):
        main = self.start_service("desk", settings)
        return main, wait_for(lambda: kernel.children_of(main), "its worker")[0]

    def assertReloads(self):
        run("systemctl reload desk")
        Path("/tmp/reloaded").unlink()

    @needs_v2
    def test_worker_keeps_its_limit_and_ends_with_its_service(self):
        main, worker = self.start_desk()
        ctl("protect 3")
        ctl(f"admit --cpus 3 --pid {worker}")
        self.assertEqual(memory_limit_of(worker), 64 << 20)
        for verb in ("daemon-reload", "daemon-reexec"):
            run(f"systemctl {verb}")
            self.assertEqual(kernel.masks(main, worker), {main: {0, 1, 2}, worker: {3}})
        self.assertEqual(holders(), {3: (kernel.IN_PLACE, f"{UNIT}/coreshield-cpus")})
        self.assertEqual(report("status")["events"], [])
        self.assertReloads()
        self.assertIn(f"{worker} sleep 600", run("systemctl status desk").stdout)
        run("systemctl stop desk")
        wait_for(lambda: has_ended(worker), "the worker to end")
        self.assertEqual(property_of("desk", "Result"), "success")
        wait_for(lambda: holders() == {3: (kernel.IN_PLACE, "/coreshield_3.slice")}, "the CPU to return")

    @needs_v2
    def test_delegated_service_reloads_and_restarts(self):
        _, worker = self.start_desk(f"{WITH_WORKER}\nDelegate=yes")
        ctl("protect 3")
        for _ in range(2):
            self.assertReloads()
            ctl(f"admit --cpus 3 --pid {worker}")
            self.assertReloads()
            ctl(f"withdraw --pid {worker}")
        self.assertEqual((kernel.CGROUPS / UNIT[1:] / "cgroup.type").read_text(), "domain\n")
        ctl(f"admit --cpus 3 --pid {worker}")
        run("systemctl restart desk")
        wait_for(lambda: has_ended(worker), "the worker to end")

    @needs_v2
    def test_device_rules_and_the_journal_still_apply(self):
        os.mkfifo("/tmp/go")
        self.addCleanup(os.unlink, "/tmp/go")
        _, worker = self.start_desk("ExecStart=sh -c '(read x </tmp/go; head -c1 /dev/zero; "
                                    "(echo heard; sleep 600) | logger -t desk) & exec sleep 600'\n"
                                    "DevicePolicy=strict\nDeviceAllow=/dev/null")
        ctl("protect 3")
        ctl(f"admit --cpus 3 --pid {worker}")
        Path("/tmp/go").write_text("\n")
        wait_for(lambda: "not permitted" in run("journalctl -u desk").stdout, "the refusal, under its unit")
        # The service's output was connected before the admission. logger connects from the new cgroup.
        wait_for(lambda: run("journalctl -o cat -t desk _SYSTEMD_UNIT=desk.service").stdout == "heard\n",
                 "the message, under its unit")

    def test_unit_is_admitted_by_name_and_left_as_it_was(self):
        main, worker = self.start_desk()
        before = kernel.snapshot()
        ctl("protect 3")
        self.assertEqual(ctl("admit --cpus 3 --unit desk").stdout,
                         "Admitted the unit desk.service to CPU 3.\n")
        for verb in ("reload desk", "daemon-reload", "daemon-reexec"):
            run(f"systemctl {verb}")
            self.assertEqual(kernel.masks(1, main, worker), {1: {0, 1, 2}, main: {3}, worker: {3}})
        if not kernel.V1:
            self.assertEqual((holders(), kernel.cgroup_of(main)), ({3: (kernel.IN_PLACE, UNIT)}, UNIT))
        self.assertIn("Workload: the unit desk.service, on CPU 3", ctl("status").stdout)
        ctl("release")
        self.assertRestored(before)
        self.assertEqual(property_of("desk", "DropInPaths"), "")

    def test_rule_holds_across_restarts_of_a_unit_that_pins_itself(self):
        self.add_service("desk", "Type=exec\nExecStart=sleep 600\nCPUAffinity=3")
        self.add_saved_rule("protect 3")
        run("systemctl start desk", status=1)
        self.add_saved_rule("admit --cpus 3 --unit desk.service")
        run("taskset -c 3 true", status=1)
        for _ in range(3):
            run("systemctl restart desk")
            main = int(property_of("desk", "MainPID"))
            self.assertTrue(on(main, 3))
            wait_for(lambda: [each["pid"]
                              for each in report("status")["protections"][0]["admitted"]] == [main],
                     "it to be admitted")
            self.assertEqual((on(main, 3), holders()[3][0]), (True, kernel.IN_PLACE))
        ctl("rules remove 1")
        self.assertTrue(on(main, 3))

    def test_ruled_unit_leaves_the_core_when_withdrawn_and_is_free_when_released(self):
        self.add_service("desk", "Type=exec\nExecStart=sleep 600")
        ctl("protect 3")
        self.add_saved_rule("admit --cpus 3 --unit desk.service")
        for withdraws in (False, True):
            ctl("protect 3")
            run("systemctl restart desk")
            main = int(property_of("desk", "MainPID"))
            wait_for(lambda: on(main, 3), "it to be admitted")
            if withdraws:
                ctl("withdraw --unit desk")
                self.assertTrue(on(main, 0, 1, 2))
            ctl("release")
            self.assertTrue(on(main, 0, 1, 2, 3))

    def test_loaded_service_owns_its_core_within_its_limit(self):
        main = self.start_service("desk", "Type=exec\nExecStart=core-shieldctl spin\nMemoryMax=64M")
        self.start_named("taskset -c 3 stress -q -c 3", "stress")
        ctl("protect 3")
        ctl("admit --cpus 3 --unit desk")
        self.start_named("guest-load pin 3", "self-pinner")
        cpu = report("monitor --cpus 3 --duration 5")["cpus"][0]
        figure(f"ownership {cpu['ownership']:.2%}")
        self.assertEqual({row["pid"] for row in cpu["tasks"] if not row["kernel"]}, {main})
        # An emulated tick takes 1 to 2%.
        self.assertGreater(cpu["ownership"], 0.98 if kernel.ISOLATED else 0.95)
        self.assertEqual(memory_limit_of(main), 64 << 20)
        run("systemctl stop desk")
        self.assertTrue(has_ended(main))

    @unittest.skipUnless(kernel.REMOTE, "only a partition has files to widen")
    def test_holder_cannot_be_widened(self):
        main, _ = self.start_desk()
        ctl("protect 2-3")
        ctl("admit --cpus 3 --unit desk")
        run(f"taskset -pc 2 {main}", status=1)
        (kernel.CGROUPS / "coreshield_2.slice/cpuset.cpus.partition").write_text("member")
        for cgroup, file, value in (("coreshield_2.slice", "cpus", "\n"),
                                    ("system.slice", "cpus.exclusive", "2-3"),
                                    (UNIT[1:], "cpus.exclusive", "2-3")):
            subprocess.run(["sh", "-c", f"echo '{value}' >{kernel.CGROUPS}/{cgroup}/cpuset.{file}"],
                           stderr=subprocess.DEVNULL)
        run(f"taskset -pc 2 {main}", status=1)
        run(f"taskset -pc 2-3 {main}")
        wanted = {2: ("partition", "/coreshield_2.slice"), 3: ("partition", UNIT)}
        wait_for(lambda: holders() == wanted and on(main, 3), "the repair")


class Run(GuestCase):
    @needs_v2
    def test_command_keeps_its_slice_session_and_owner(self):
        self.allow("bob", "protect")
        bob = users.remote("bob")
        run("systemctl set-property --runtime user-2002.slice MemoryMax=900M")
        self.addCleanup(run, "systemctl set-property --runtime user-2002.slice MemoryMax=")
        runner = self.start("core-shieldctl run --cpus 3 -- sleep 600", bob)
        command, = wait_for(lambda: [pid for pid in kernel.children_of(runner.pid)
                                     if kernel.name_of(pid) == "sleep"], "it")
        self.assertEqual((on(command, 3), memory_limit_of(command)), (True, 900 << 20))
        owners = [run(f"ps -o ouid=,lsession=,unit= -p {pid}").stdout for pid in (runner.pid, command)]
        self.assertEqual((owners[1], owners[1].split()[0]), (owners[0], "2002"))

    def test_in_a_runners_service_with_ordinary_rights(self):
        self.allow("bob", "protect")
        done = run("systemd-run --quiet --pipe --wait --unit runner -p User=bob -p MemoryMax=200M "
                   "core-shieldctl run --cpus 3 -- grep -h -e Cpus_allowed_list -e 0:: /proc/self/status "
                   "/proc/self/cgroup")
        self.assertRegex(done.stdout, r"list:\t3\n0::/system.slice/runner.service")
        self.assertEqual(done.stderr, "")

    def test_in_a_pid_namespace(self):
        done = run("unshare --pid --fork --mount-proc --cgroup core-shieldctl run --cpus 3 -- "
                   "grep Cpus_allowed_list /proc/self/status")
        self.assertEqual((done.stdout, done.stderr), ("Cpus_allowed_list:\t3\n", ""))

    @unittest.skipIf(kernel.V1, "there, a new scope is no new cpuset")
    def test_command_and_its_children_are_followed_into_new_scopes(self):
        scope = "systemd-run --quiet --scope sleep 600"
        runner, command = self.start_run("3", scope, "sleep")
        wait_for(lambda: on(command, 3) and holders()[3] == (kernel.IN_PLACE, kernel.cgroup_of(command)),
                 "it")
        self.end(runner)
        wait_for(lambda: not kernel.partitions(), "the lease to end")

        _, shell = self.start_run("3", f"sh -c '{scope}; :'", "sh")
        child, = wait_for(lambda: [pid for pid in kernel.children_of(shell)
                                   if kernel.name_of(pid) == "sleep"], "it")
        wait_for(lambda: on(child, 3) and holders()[3][0] == "guard", "the child")
        self.assertTrue(on(shell, 3))
        ctl(f"withdraw --pid {shell}")
        self.assertEqual(kernel.masks(shell, child), {shell: {0, 1, 2}, child: {0, 1, 2}})

    @unittest.skipIf(kernel.V1, "there, a new scope is no new cpuset")
    def test_what_it_starts_before_it_is_followed_comes_too(self):
        Path("/tmp/hop").write_text("systemd-run --quiet --scope sh -c 'sleep 601 | sleep 602'")
        _, shell = self.start_run("3", "sh -c 'kill -STOP $$; eval exec $(cat /tmp/hop)'", "sh")
        wait_for(lambda: kernel.state_of(shell) == "T", "it to wait")
        helper = helper_pid()
        os.kill(helper, signal.SIGSTOP)
        os.kill(shell, signal.SIGCONT)
        wait_for(lambda: len(kernel.children_of(shell)) == 2, "its children")
        os.kill(helper, signal.SIGCONT)
        wait_for(lambda: all(on(pid, 3) for pid in (shell, *kernel.children_of(shell))), "all three")


class Bus(GuestCase):
    """It breaks the sessions of other tests, so it goes last in a boot."""

    def test_lease_outlives_a_restart_of_the_bus(self):
        runner, command = self.start_run("3", "sleep 600", "sleep")
        old = helper_pid()
        run("systemctl restart dbus")
        run("systemctl restart polkit systemd-logind")
        wait_for(lambda: helper_pid() not in (0, old), "a new helper")
        self.assertEqual((report("status")["state"], on(command, 3)), ("protected", True))
        os.kill(command, signal.SIGTERM)
        self.assertEqual((runner.wait(60), kernel.partitions()), (143, []))
