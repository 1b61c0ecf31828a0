"""Running processes and single threads get protected cores, and give them back."""

import os
import subprocess
import unittest

import kernel
import users
from support import UNIT, GuestCase, ctl, report, run, wait_for


def admitted():
    protections = report("status")["protections"]
    return {(each["pid"], each["tid"]) for held in protections for each in held["admitted"]}


class Admission(GuestCase):
    def test_one_thread_on_the_core_and_the_other_off(self):
        run("systemd-run --quiet --unit pair guest-load pair")
        self.addCleanup(run, "systemctl stop pair")
        pid = int(run("systemctl show --value -p MainPID pair").stdout)
        hot = kernel.wait_for_thread(pid, "hot")
        before = kernel.snapshot()
        ctl("protect 3")
        ctl(f"admit --cpus 3 --tid {hot}")
        self.assertEqual(kernel.masks(pid), {pid: {0, 1, 2}, hot: {3}})
        wait_for(lambda: kernel.last_cpu(hot) == 3, "the thread to run there")
        self.assertEqual((report("status")["state"], admitted()), ("protected", {(pid, hot)}))
        run(f"taskset -pc 3 {pid}", status=1)
        self.assertGreater(report("monitor --cpus 3 --duration 1")["cpus"][0]["workload"]["run_ns"], 0)

        for verb in ("daemon-reload", "daemon-reexec"):
            run(f"systemctl {verb}")
            self.assertEqual(kernel.masks(pid), {pid: {0, 1, 2}, hot: {3}})
        ctl("release")
        self.assertEqual(run("systemctl is-active pair").stdout, "active\n")
        self.assertEqual(kernel.masks(pid), {tid: before["masks"][tid] for tid in (pid, hot)})
        self.assertEqual(kernel.cgroup_of(hot), kernel.cgroup_of(pid))
        self.assertEqual(kernel.partitions(), [])

    def test_threads_and_processes_share_a_protection(self):
        first, second = self.start_pair(), self.start_pair()
        whole = self.start_named("taskset -c 1 sleep 600", "sleep").pid
        before = kernel.snapshot()
        ctl("protect 2-3")
        ctl(f"admit --cpus 2-3 --pid {whole}")
        run(f"taskset -pc 2 {whole}")
        ctl(f"admit --cpus 3 --tid {first.hot}")
        ctl(f"admit --cpus 2 --tid {second.hot}")
        self.assertIn("\t3\n", ctl("run --cpus 3 -- grep Cpus_allowed_list /proc/self/status").stdout)
        self.assertEqual(kernel.masks(whole, first.pid, second.pid),
                         {whole: {2}, first.pid: {0, 1}, first.hot: {3}, second.pid: {0, 1}, second.hot: {2}})
        ctl(f"admit --cpus 2 --pid {second.pid}")
        self.assertEqual(admitted(), {(whole, 0), (first.pid, first.hot), (second.pid, 0)})
        ctl("release")
        self.assertRestored(before)

    def test_orphans_and_pinning_survive_a_restart_of_the_helper(self):
        pair = self.start_pair()
        shell = self.start(["sh", "-c", "read x; (sleep 600 & echo $!); exec taskset -c 2 sleep 600"],
                           stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        home = kernel.cgroup_of(shell.pid)
        ctl("protect 2-3")
        ctl(f"admit --cpus 2-3 --pid {shell.pid}")
        ctl(f"admit --cpus 3 --tid {pair.hot}")
        shell.stdin.close()
        orphan = int(shell.stdout.readline())
        wait_for(lambda: kernel.name_of(shell.pid) == "sleep", "it to pin itself")

        run(f"systemctl restart {UNIT}")
        self.assertEqual(admitted(), {(shell.pid, 0), (orphan, 0), (pair.pid, pair.hot)})
        self.assertEqual(kernel.masks(shell.pid, orphan, pair.pid),
                         {shell.pid: {2}, orphan: {2, 3}, pair.pid: {0, 1}, pair.hot: {3}})
        ctl("release")
        self.assertEqual(kernel.cgroup_of(orphan), home)

    def test_two_threads_hold_two_protections(self):
        pair = self.start_pair()
        before = kernel.snapshot()
        for cpu, tid in ((2, pair.pid), (3, pair.hot)):
            ctl(f"protect {cpu}")
            ctl(f"admit --cpus {cpu} --tid {tid}")
        ctl("release 2")
        self.assertEqual(kernel.masks(pair.pid), {pair.pid: {0, 1, 2}, pair.hot: {3}})
        ctl("release 3")
        self.assertRestored(before)

    def test_resident_is_offered_and_can_be_kept(self):
        resident = self.start_named("taskset -c 3 sleep 600", "sleep").pid
        pair = self.start_pair()
        os.sched_setaffinity(pair.hot, {3})
        offers = ctl("protect 3").stderr
        for words in (f"admit --cpus 3 --pid {resident}", f"admit --cpus 3 --tid {pair.hot}"):
            self.assertIn(words, offers)
        ctl("release")
        ctl("protect 3 --keep")
        self.assertEqual(kernel.masks(resident, pair.pid),
                         {resident: {3}, pair.pid: {0, 1, 2}, pair.hot: {3}})
        self.assertEqual(report("intruders")["intruders"], [])

    @unittest.skipIf(kernel.HYBRID, "sessions are set up for cgroup v2")
    def test_users_hold_their_own_cores_only(self):
        alice, bob = users.remote("alice"), users.remote("bob")
        hers, his = self.start_pair(alice), self.start_pair(bob)
        for name in ("alice", "bob"):
            self.allow(name, "protect", "admit-own", "watch")
        for cpu, user, pair in ((2, alice, hers), (3, bob, his)):
            ctl(f"protect {cpu}", user)
            ctl(f"admit --cpus {cpu} --tid {pair.hot}", user)
        for request in (f"admit --cpus 2 --tid {his.pid}", f"admit --cpus 3 --tid {hers.pid}", "release 2"):
            ctl(request, bob, status=3)
        self.assertEqual(admitted(), {(hers.pid, hers.hot), (his.pid, his.hot)})

    def test_bad_requests(self):
        pair = self.start_pair()
        self.assertIn("Protect CPU 3 before", ctl(f"admit --cpus 3 --pid {pair.pid}", status=1).stderr)
        ctl("protect 3")
        for request, words in ((f"--pid {pair.hot}", "is a thread"), ("--tid 4000000", "no process"),
                               ("--tid 2", "part of the system"), ("--pid 1 --tid 1", "one of"),
                               ("--unit nothing", "No process runs in the unit nothing.service"),
                               ("--unit ../x", "not the name of a unit"),
                               ("--unit init.scope", "part of the system")):
            self.assertIn(words, ctl(f"admit --cpus 3 {request}", status=2).stderr)
