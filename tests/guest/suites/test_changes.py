"""A protection changes while its workloads run, and the core is never open meanwhile."""

import os
import subprocess
import unittest
from pathlib import Path

import kernel
from support import HELPER, GuestCase, call, ctl, figure, holders, on, report, run, wait_for


class Changes(GuestCase):
    def test_withdraw_takes_one_workload_off(self):
        first, second = (self.start_named("taskset -c 1 sleep 600", "sleep").pid for _ in range(2))
        home = kernel.cgroup_of(first)
        ctl("protect 3")
        for pid in (first, second):
            ctl(f"admit --cpus 3 --pid {pid}")
        self.assertEqual(holders()[3][0], kernel.IN_PLACE)  # They are of one unit.
        self.assertEqual(ctl(f"withdraw --pid {first}").stdout, f"Withdrew process {first}.\n")
        self.assertEqual((kernel.masks(first, second), kernel.cgroup_of(first)),
                         ({first: {1}, second: {3}}, home))
        run(f"taskset -pc 3 {first}", status=1)
        self.assertIn("No workload is admitted as", ctl(f"withdraw --pid {first}", status=1).stderr)

    @unittest.skipIf(kernel.V1, "a cpuset cannot be frozen there")
    def test_workload_that_forks_without_end_is_released(self):
        chain = self.start("guest-load chain", stdin=subprocess.PIPE)
        ctl("protect 3")
        ctl(f"admit --cpus 3 --pid {chain.pid}")
        chain.stdin.close()
        chain.wait()
        self.assertIn("no process 0", call("Withdraw", "ssb process 0 false", status=1).stderr)
        ctl("release")

    @unittest.skipUnless(kernel.REMOTE, "it takes a partition to turn the controller on")
    def test_own_cpuset_gives_a_user_no_guarded_cpu(self):
        self.add_saved_rule("protect 2-3")
        self.add_saved_rule("admit --cpus 3 --unit absent")
        ctl(f"admit --cpus 2 --pid {self.start_named('sleep 600', 'sleep').pid}")
        own = kernel.CGROUPS / "system.slice/bobs"
        own.mkdir()
        self.addCleanup(wait_for, lambda: run(f"rmdir {own}", status=None).returncode == 0, "it to empty")
        run(f"chown -R bob {own}")
        sleeper = self.start_named("sleep 600", "sleep").pid
        (own / "cgroup.procs").write_text(str(sleeper))
        for cpus in ("2-3", "3") * 3:
            (own / "cpuset.cpus").write_text(cpus)
            wait_for(lambda: on(sleeper, 0, 1), "it to be moved off")

    def test_grows_and_shrinks(self):
        workload = self.start_named("sleep 600", "sleep").pid
        before = kernel.snapshot()
        ctl("protect 3")
        ctl(f"admit --cpus 3 --pid {workload}")
        self.assertEqual([each["cpus"] for each in report("protect 1-3")["protections"]], [[1, 2, 3]])
        self.assertEqual(kernel.masks(1, workload), {1: {0}, workload: {3}})
        ctl(f"admit --cpus 1-3 --pid {workload}")
        self.assertTrue(on(workload, 1, 2, 3))
        self.assertEqual(report("release 3")["cpus"], [1, 2])
        home = before["masks"][1]  # It lacks CPU 3 under isolcpus.
        self.assertEqual(kernel.masks(1, workload), {1: home - {1, 2}, workload: {1, 2}})
        self.assertEqual([each["state"] for each in report("protect 3")["protections"]], ["protected"] * 2)
        ctl("release")
        self.assertRestored(before)

    def test_two_units_share_a_cpu_under_the_guard(self):
        first, second = (self.start_service(name, "Type=exec\nExecStart=sleep 600")
                         for name in ("one", "two"))
        before = kernel.snapshot()
        ctl("protect 3")
        for name in ("one", "two"):
            ctl(f"admit --cpus 3 --unit {name}")
        self.assertEqual(kernel.masks(1, first, second), {1: {0, 1, 2}, first: {3}, second: {3}})
        self.assertEqual((holders()[3][0], report("status")["state"]), ("guard", "protected"))
        run("taskset -c 3 true", status=1)
        wide = self.start_named("taskset -c 0-3 sleep 600", "sleep")
        mixed = self.start_named("taskset -c 1,3 sleep 600", "sleep")
        run(f"taskset -pc 0-3 {first}")
        wait_for(lambda: on(wide.pid, 0, 1, 2) and on(mixed.pid, 1) and on(first, 3), "the trimming")
        ctl("withdraw --unit two")
        self.assertEqual((holders()[3][0], on(first, 3)), (kernel.IN_PLACE, True))
        ctl("release")
        self.assertEqual(kernel.masks(wide.pid, mixed.pid), {wide.pid: {0, 1, 2, 3}, mixed.pid: {1, 3}})
        self.assertRestored(before)

    def test_auto_picks_whole_cores(self):
        self.assertEqual(len(report("protect auto")["cpus"]), 2 if kernel.SMT else 1)
        self.assertNotIn(0, report("status")["cpus"])
        for text, words in (("auto:4", "Too few whole cores"), ("auto:x", "as in auto:2")):
            self.assertIn(words, ctl(f"protect {text}", status=2).stderr)

    def test_odd_processes(self):
        named = self.start(["guest-load", "pin", "3", "two\nlines"])
        heir = self.start("guest-load heir")
        thread = kernel.wait_for_thread(heir.pid, "heir")
        wait_for(lambda: kernel.state_of(heir.pid) == "Z" and "lines" in kernel.name_of(named.pid), "both")
        ctl("protect 3")
        for pid in (named.pid, heir.pid):
            ctl(f"admit --cpus 3 --pid {pid}")
        self.assertEqual((on(named.pid, 3), on(thread, 3)), (True, True))
        self.assertEqual({each["pid"] for each in report("status")["protections"][0]["admitted"]},
                         {named.pid, heir.pid})

    def test_program_that_keeps_pinning_itself_is_off_when_protect_answers(self):
        """Before Linux 6.8, it can come back until the guard is in force."""
        pinner = self.start("guest-load storm")
        for _ in range(3):
            wait_for(lambda: on(pinner.pid, 3), "it to pin itself")
            ctl("protect 3")
            self.assertNotIn(3, kernel.masks(pinner.pid)[pinner.pid])
            ctl("release")

    def test_five_shells_at_once(self):
        loop = "for _ in 1 2 3; do core-shieldctl protect {}; core-shieldctl release; done >/dev/null"
        shells = [self.start(["sh", "-c", loop.format(2 + number % 2)], stderr=subprocess.PIPE, text=True)
                  for number in range(5)]
        self.assertEqual([(shell.communicate(timeout=300)[1], shell.returncode) for shell in shells],
                         [("", 0)] * 5)

    @unittest.skipUnless(kernel.ISOLATED, "it is about the other isolcpus cores")
    def test_isolcpus_cores_stay_isolated(self):
        before = kernel.snapshot()
        workers = kernel.masks(*map(int, run("pgrep kworker/u").stdout.split()))
        ctl("protect 2")
        self.assertTrue(on(self.start_service("late", "Type=exec\nExecStart=sleep 600"),
                           *before["masks"][1] - {2}))
        run("systemctl stop late")
        ctl("release")
        self.assertRestored(before)
        now = kernel.masks(*map(int, run("pgrep kworker/u").stdout.split()))
        self.assertEqual([tid for tid in now.keys() & workers.keys() if 3 in now[tid] - workers[tid]], [])


class Hotplug(GuestCase):
    def switch(self, state):
        Path("/sys/devices/system/cpu/cpu3/online").write_text(state)

    def setUp(self):
        super().setUp()
        self.workload = self.start_pair()
        self.before = kernel.snapshot()
        self.addCleanup(kernel.restore, self.before)
        self.addCleanup(self.switch, "1")
        ctl("protect 3")
        ctl(f"admit --cpus 3 --pid {self.workload.pid}")
        self.switch("0")

    def test_release_while_offline_is_exact(self):
        ctl("release")
        self.switch("1")
        everyone = (1, os.getpid(), self.workload.pid)
        wanted = {tid: self.before["masks"][tid] for tid in kernel.masks(*everyone)}
        wait_for(lambda: kernel.masks(*everyone) == wanted, "all to have the CPU again")

    def test_workload_returns_with_its_cpu(self):
        wait_for(lambda: report("status")["state"] == "partial", "the news")
        self.switch("1")
        wait_for(lambda: on(self.workload.pid, 3) and on(self.workload.hot, 3), "it to be back")
        wait_for(lambda: report("status")["state"] == "protected", "calm")


class Handovers(GuestCase):
    def hand_over(self, mask, cycles):
        """Each cycle goes from the slice to a unit, to the guard, and the same way back."""
        for name in ("one", "two"):
            self.start_service(name, "ExecStart=sleep 6000")
        ctl("protect 3")
        finish = self.start_askers(f"nice guest-load ask {mask}", 2)
        for _ in range(cycles):
            for request in ("AdmitUnit ausb 1 3 one", "AdmitUnit ausb 1 3 two", "Withdraw ssb unit two",
                            "Withdraw ssb unit one"):
                run(["busctl", "call", *HELPER, *request.split(), "false"])
        requests, turns = finish()
        figure(f"{4 * cycles} handovers, {requests:,} requests for {mask}, {turns} turns on the core")
        self.assertGreater(requests, 1000)
        return turns

    def test_asker_gets_no_turn(self):
        self.assertEqual(self.hand_over("3", 25), 0)
