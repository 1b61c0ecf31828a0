"""Release leaves the machine as protect found it."""

import os
import subprocess
from pathlib import Path

import kernel
from support import GuestCase, call, ctl, report, wait_for


class Undo(GuestCase):
    def test_twice_over_leaves_cgroups_and_masks_as_they_were(self):
        pinned = self.start_named("taskset -c 1 sleep 600", "sleep")
        straddling = self.start_named("taskset -c 1,3 sleep 600", "sleep")
        resident = self.start_named("taskset -c 3 sleep 600", "sleep")
        threaded = self.start("guest-load threads")
        wait_for(lambda: len(kernel.masks(threaded.pid)) == 3, "three threads")
        os.sched_setaffinity(max(kernel.masks(threaded.pid)), {2})
        everyone = (1, 2, os.getpid(), pinned.pid, straddling.pid, resident.pid, threaded.pid)
        tree, masks = kernel.cgroup_tree(), kernel.masks(*everyone)
        self.assertEqual(masks[1], {0, 1, 2} if kernel.ISOLATED else {0, 1, 2, 3})

        for _ in range(2):
            self.assertEqual(report("protect 3")["state"], "protected")
            self.assertEqual(kernel.masks(*everyone),
                             {tid: mask - {3} or {0, 1, 2} for tid, mask in masks.items()})
            born = self.start_named("sleep 600", "sleep")
            self.assertEqual(report("release")["state"], "unprotected")
            self.assertEqual(kernel.masks(*everyone), masks)
            self.assertEqual(os.sched_getaffinity(born.pid), masks[os.getpid()])
            self.assertEqual(kernel.cgroup_tree(), tree)
        self.assertEqual(kernel.masks(*everyone), masks)  # Nothing came undone afterwards.
        self.assertFalse(Path("/run/core-shield/journal.json").exists())

    def test_mask_changed_meanwhile_is_left_alone(self):
        bystander = self.start_named("taskset -c 1 sleep 600", "sleep")
        ctl("protect 3")
        os.sched_setaffinity(bystander.pid, {2})
        ctl("release")
        self.assertEqual(os.sched_getaffinity(bystander.pid), {2})

    def test_two_protections_release_in_any_order(self):
        bystander = self.start_named("taskset -c 1-2 sleep 600", "sleep")
        tree, masks = kernel.cgroup_tree(), kernel.masks(1, bystander.pid)
        ctl("protect 2")
        self.assertEqual(report("protect 3")["cpus"], [2, 3])
        self.assertEqual(os.sched_getaffinity(bystander.pid), {1})
        self.assertEqual(report("release 2")["cpus"], [3])
        self.assertEqual(os.sched_getaffinity(bystander.pid), {1, 2})
        ctl("release 3")
        self.assertEqual((kernel.cgroup_tree(), kernel.masks(1, bystander.pid)), (tree, masks))

    def test_workload_and_its_children_are_left_as_they_were(self):
        parent = self.start(["taskset", "-c", "1", "sh", "-c", "read x; sleep 600 & wait"],
                            stdin=subprocess.PIPE)
        wait_for(lambda: kernel.name_of(parent.pid) == "sh", "the shell")
        home = kernel.cgroup_of(parent.pid)
        ctl("protect 3")
        call("Admit", f"auub 1 3 {parent.pid} false")
        parent.stdin.close()
        child = wait_for(lambda: kernel.children_of(parent.pid), "its child")[0]
        self.assertEqual(os.sched_getaffinity(child), {3})
        ctl("release")
        for pid in (parent.pid, child):
            self.assertEqual((kernel.cgroup_of(pid), os.sched_getaffinity(pid)), (home, {1}))

    def test_workload_that_is_alone_keeps_its_scope(self):
        alone = self.start_named("systemd-run --quiet --scope --unit home sleep 600", "sleep")
        before = kernel.snapshot()
        ctl("protect 3")
        call("Admit", f"auub 1 3 {alone.pid} false")
        self.assertEqual(kernel.cgroup_of(alone.pid), "/system.slice/home.scope")
        self.assertEqual(os.sched_getaffinity(alone.pid), {3})
        ctl("release")
        self.assertRestored(before)
