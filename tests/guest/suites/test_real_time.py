"""Real-time and deadline tasks, as workloads and as bystanders."""

import json
import os
import signal
import time
import unittest
from pathlib import Path

import kernel
from support import UNIT, GuestCase, ctl, figure, helper_pid, report, run, wait_for

FIFO = "chrt --fifo 10 core-shieldctl spin"
DEADLINE = "chrt --deadline --sched-runtime 30000000 --sched-period 100000000 0 core-shieldctl spin"
FAIR_SERVERS = Path("/sys/kernel/debug/sched/fair_server")


def policy_of(tid):
    return run(f"chrt --pid {tid}").stdout


def kernel_policies():
    """Policy, priority and nice value of each kernel thread that is bound to CPU 3."""
    def read(pid):
        stat = kernel.stat_of(pid)
        is_bound = int(stat[6]) & kernel.PF_KTHREAD and os.sched_getaffinity(pid) == {3}
        return [(pid, (stat[38], stat[37], stat[16]))] if is_bound else []

    return dict(each for found in kernel.each_process(read) for each in found)


class Spinner(GuestCase):
    def setUp(self):
        super().setUp()
        run(f"systemctl stop {UNIT}")
        self.let_real_time_tasks_hog()
        if not FAIR_SERVERS.parent.exists():
            run("mount -t debugfs debugfs /sys/kernel/debug")
        if FAIR_SERVERS.exists():  # Those who want no throttling turn it off too.
            self.set(FAIR_SERVERS / "cpu3/runtime", "0")

    def timed(self, command):
        began = time.monotonic()
        done = run(command)
        figure(f"{command}: {time.monotonic() - began:.1f} s")
        return done

    def test_machine_does_not_hang(self):
        before = kernel_policies()
        ctl("protect 1-3")  # If the spinner got to CPU 0 for a moment, nothing else would run again.
        runner, spinner = self.start_run("3", FIFO, "spinner")
        self.timed("sysctl vm.stat_refresh=1")  # It waits for a kworker on every CPU.
        self.timed("sync")
        status = json.loads(self.timed("core-shieldctl status --json").stdout)
        self.assertEqual(status["state"], "protected")
        [event] = wait_for(lambda: report("status")["events"], "the event")
        self.assertRegex(event["summary"],
                         rf"spinner \(thread {spinner}\) kept \S+/3\S* off CPU 3 .* a short turn")
        self.timed("core-shieldctl release")
        self.assertEqual(kernel.bpf_links(helper_pid()), 0)
        self.assertEqual(kernel.state_of(spinner), "R")
        self.end(runner)
        now = kernel_policies()
        self.assertEqual({pid: now[pid] for pid in now.keys() & before.keys()},
                         {pid: before[pid] for pid in now.keys() & before.keys()})

    def test_spinner_of_the_highest_priority_is_outranked_too(self):
        ctl("protect 2-3")
        runner, spinner = self.start_run("3", FIFO.replace("10", "99"), "spinner")
        self.timed("sysctl vm.stat_refresh=1")
        self.assertIn("a short turn", wait_for(lambda: report("status")["events"], "the event")[0]["summary"])
        wait_for(lambda: os.sched_getparam(spinner).sched_priority == 99, "its own priority")
        self.timed("core-shieldctl release")
        self.end(runner)

    def test_hog_is_the_one_that_runs_among_equals(self):
        ctl("protect 2-3")
        _, elder = self.start_run("3", FIFO, "spinner")
        os.kill(elder, signal.SIGSTOP)
        _, hog = self.start_run("3", FIFO, "spinner")
        os.kill(elder, signal.SIGCONT)  # It waits behind the other.
        try:
            self.timed("sysctl vm.stat_refresh=1")
            [event] = wait_for(lambda: [each for each in report("status")["events"]
                                        if each["id"] == "starvation"], "the event")
        finally:
            os.kill(elder, signal.SIGKILL)
            os.kill(hog, signal.SIGKILL)
        self.assertIn(f"(thread {hog})", event["summary"])

    @unittest.skipIf(kernel.PREEMPT_RT, "there the spinner hangs the machine before the helper can be asked")
    def test_core_of_a_running_spinner_can_be_watched_and_protected(self):
        ctl("status")  # The spinner may stall RCU, and systemd could then start no service.
        spinner = self.start_named(f"taskset -c 3 {FIFO}", "spinner")
        self.timed("core-shieldctl monitor --cpus 3 --duration 0.3")
        self.timed("core-shieldctl protect 3 --keep")
        self.assertEqual(os.sched_getaffinity(spinner.pid), {3})
        self.timed("core-shieldctl release")

    def test_turn_that_a_crash_has_left_is_ended(self):
        tid = int(run("pgrep -x ksoftirqd/3").stdout)
        turn = Path("/run/core-shield/turn.json")
        turn.parent.mkdir(mode=0o700, exist_ok=True)
        turn.write_text(json.dumps({"version": 1, "changes": [{
            "tid": tid, "start_ticks": int(kernel.stat_of(tid)[19]),
            "own": {"policy": os.SCHED_OTHER}, "given": {"policy": os.SCHED_FIFO, "priority": 99}}]}))
        run(f"chrt --fifo --pid 99 {tid}")
        ctl("status")
        wait_for(lambda: not turn.exists(), "the helper to look")
        self.assertEqual(os.sched_getscheduler(tid), os.SCHED_OTHER)


class Release(GuestCase):
    def test_helper_may_use_the_released_cpus_before_it_detaches(self):
        """Detaching takes long, and a released spinner may meanwhile take the helper's only CPU."""
        ctl("protect 1-3")
        helper = helper_pid()
        links = kernel.bpf_links(helper)
        self.assertEqual(os.sched_getaffinity(helper), {0})
        release = self.start("core-shieldctl release")
        while kernel.bpf_links(helper) >= links and release.poll() is None:
            pass
        self.assertLessEqual({0, 1, 2}, os.sched_getaffinity(helper))
        self.assertEqual(release.wait(), 0)


class Deadline(GuestCase):
    def start_reserved(self):
        """Returns the process and its policy."""
        process = self.start_named(DEADLINE, "spinner")
        self.assertIn("30000000/100000000", policy := policy_of(process.pid))
        return process, policy

    def assertHasItsShare(self, pid):
        began, ran = time.monotonic_ns(), kernel.schedstat(pid)[0]
        time.sleep(5)
        share = (kernel.schedstat(pid)[0] - ran) / (time.monotonic_ns() - began)
        figure(f"it ran for {share:.1%} of the time")
        self.assertAlmostEqual(share, 0.3, delta=0.1)

    def test_workload_keeps_its_reservation(self):
        workload, policy = self.start_reserved()
        before = kernel.snapshot()
        ctl("protect 2-3")
        ctl(f"admit --cpus 3 --pid {workload.pid}")
        self.assertHasItsShare(workload.pid)
        self.assertEqual((os.sched_getaffinity(workload.pid), kernel.last_cpu(workload.pid)), ({3}, 3))
        self.assertEqual((policy_of(workload.pid), report("status")["state"]), (policy, "protected"))
        ctl("release")
        self.assertEqual(policy_of(workload.pid), policy)
        self.assertRestored(before)

    def test_bystander_leaves_with_its_reservation(self):
        bystander, policy = self.start_reserved()
        before = kernel.snapshot()
        self.assertEqual(report("protect 3")["state"], "protected")
        self.start_run("3", "sleep 600", "sleep")
        self.start_service("second", "ExecStart=sleep 600")
        ctl("admit --cpus 3 --unit second")  # Now no partition keeps it off.
        self.assertHasItsShare(bystander.pid)
        self.assertNotIn(3, os.sched_getaffinity(bystander.pid))
        self.assertEqual((policy_of(bystander.pid), report("status")["state"]), (policy, "protected"))
        ctl("release")
        run("systemctl stop second")
        self.assertEqual(os.sched_getaffinity(bystander.pid), before["masks"][bystander.pid])
        self.assertEqual(kernel.settings(), before["settings"])
