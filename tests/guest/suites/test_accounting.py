"""The monitor's figures against the kernel's own."""

import os
import signal
import time
from pathlib import Path

import kernel
from support import GuestCase, Monitor, figure, report, run, task, wait_for

# Rows of /proc/interrupts that are part of another row, or are no interrupts.
NOT_INTERRUPTS = {"TLB", "PMI", "MCP", "RTR", "NMI"}


def freeze(*processes):
    for process in processes:
        os.killpg(process.pid, signal.SIGSTOP)
        # PREEMPT_RT can preempt one that shows as stopped already. Only a sleeper has a wchan.
        wait_for(lambda: kernel.state_of(process.pid) == "T"
                 and Path(f"/proc/{process.pid}/wchan").read_text() != "0", "a process to stop")


def thaw(*processes):
    for process in processes:
        os.killpg(process.pid, signal.SIGCONT)


def growth(before, after):
    return {name: after[name] - before[name] for name in after}


class Accounting(GuestCase):
    def assertWithin(self, ours, theirs, share, slack, what):
        self.assertLessEqual(abs(ours - theirs), max(share * theirs, slack),
                             f"{what}: measured {ours}, and the kernel has {theirs}")

    def test_counts_agree_with_proc(self):
        # The monitor's first and last moments cannot be matched with a read of /proc, so CPU 3 is
        # kept quiet around them, and whatever still comes then widens the allowance.
        run("core-shieldctl protect 3")
        irq = kernel.steer_irq("virtio1-requests", "3")
        self.addCleanup(kernel.steer_irq, "virtio1-requests", "0")
        earliest = [kernel.counts(f"/proc/{name}", 3) for name in ("interrupts", "softirqs")]
        monitor = Monitor(self, "--cpus 3")
        before = [kernel.counts(f"/proc/{name}", 3) for name in ("interrupts", "softirqs")]
        run("core-shieldctl run --cpus 3 -- stress -q -c 2 -m 1 --vm-bytes 16M -t 4")
        run("core-shieldctl run --cpus 3 -- guest-load datagrams")
        for _ in range(300):  # Device IRQs: this share is not cached.
            Path(f"/proc/irq/{irq}/smp_affinity_list").write_text("3")  # The helper takes it off.
            os.stat("/mnt/out/kernel.log")
        for _ in range(2):  # A backtrace of every CPU takes an NMI each, or on arm64 an IPI.
            Path("/proc/sysrq-trigger").write_text("l")
        time.sleep(0.5)
        after = [kernel.counts(f"/proc/{name}", 3) for name in ("interrupts", "softirqs")]
        cpu = monitor.stop()["cpus"][0]

        edges = {}
        for index, name in enumerate(("interrupts", "softirqs")):
            last = growth(after[index], kernel.counts(f"/proc/{name}", 3))
            first = growth(earliest[index], before[index])
            edges.update({row: first[row] + last[row] for row in last})
        hard, soft = growth(before[0], after[0]), growth(before[1], after[1])
        self.assertGreater(min(hard[irq], hard[kernel.TICK_ROW]), 250)
        self.assertGreater(sum(soft.values()), 100)
        self.assertGreater(hard["IPI6" if kernel.ARM64 else "NMI"], 0)
        self.assertEqual(cpu["nmis"], hard.get("NMI", 0))
        hard = {name: count for name, count in hard.items() if name not in NOT_INTERRUPTS}
        for kind, theirs in (("hard", hard), ("soft", soft)):
            ours = {row["name"]: row["count"] for row in cpu[f"{kind}_irq_sources"]}
            figure(f"{kind} IRQs: {cpu[f'{kind}_irqs']}, and {sum(theirs.values())} in /proc")
            self.assertWithin(cpu[f"{kind}_irqs"], sum(theirs.values()), 0,
                              3 + sum(edges[name] for name in theirs), kind)
            for name in ours.keys() | theirs.keys():
                self.assertWithin(ours.get(name, 0), theirs[name], 0, 3 + edges[name], name)
        self.assertIn("virtio1-requests", [row["description"] for row in cpu["hard_irq_sources"]])

    def test_run_time_agrees_with_schedstat(self):
        loads = [self.start_spinner(), self.start_spinner()]
        freeze(*loads)
        monitor = Monitor(self, "--cpus 3")
        before = [(kernel.schedstat(load.pid)[0], kernel.switches(load.pid)) for load in loads]
        thaw(*loads)
        time.sleep(4)
        freeze(*loads)
        after = [(kernel.schedstat(load.pid)[0], kernel.switches(load.pid)) for load in loads]
        cpu = monitor.stop()["cpus"][0]

        for load, (ran, switched), (has_run, has_switched) in zip(loads, before, after):
            row = task(cpu, load.pid)
            ours = row["run_ns"] + row["interrupted_ns"]
            figure(f"run time {ours / (has_run - ran):.2%} of schedstat's")
            self.assertWithin(ours, has_run - ran, 0.005, 0, "run time")
            self.assertEqual(row["switches"], has_switched - switched)
        self.assertEqual((cpu["ownership"], cpu["stolen_ns"]), (None, 0))  # There is no workload.

    def test_a_task_is_counted_whole_without_a_slot_and_when_it_gets_one(self):
        sleeper = self.start_named("taskset -c 3 guest-load wake", "guest-load")
        freeze(sleeper)
        monitor = Monitor(self, "--cpus 3")
        before = kernel.switches(sleeper.pid)
        crowd = self.start("taskset -c 3 guest-load threads 300")  # It takes all 256.
        wait_for(lambda: len(os.listdir(f"/proc/{crowd.pid}/task")) == 300, "the threads")
        thaw(sleeper)
        time.sleep(1)
        self.end(crowd)
        time.sleep(1)
        freeze(sleeper)
        seen = monitor.stop()
        cpu = seen["cpus"][0]
        self.assertEqual(task(cpu, sleeper.pid)["switches"], kernel.switches(sleeper.pid) - before)
        self.assertWithin(sum(row["run_ns"] for row in cpu["tasks"]), cpu["time"]["task_ns"], 0, 2e6, "time")
        self.assertEqual(seen["lost_events"], 0)

    def test_every_nanosecond_is_counted_once(self):
        self.start_named("taskset -c 3 guest-load wake", "guest-load")
        started = time.monotonic_ns()
        monitor = Monitor(self, "--cpus 2-3")
        watching = time.monotonic_ns()
        time.sleep(2)
        stopping = time.monotonic_ns()
        result = monitor.stop()
        stopped = time.monotonic_ns()
        self.assertEqual([cpu["cpu"] for cpu in result["cpus"]], [2, 3])
        for cpu in result["cpus"]:
            split = cpu["time"]
            self.assertTrue(0.9 * (stopping - watching) < sum(split.values()) < stopped - started)
            for total, rows, key in (("task_ns", "tasks", "run_ns"),
                                     ("hard_irq_ns", "hard_irq_sources", "ns"),
                                     ("soft_irq_ns", "soft_irq_sources", "ns")):
                # The last instant of a total can be in it before it is in a row.
                self.assertWithin(sum(row[key] for row in cpu[rows]), split[total], 0, 2e6, total)

    def test_wake_ups_are_hooked_only_for_a_workload(self):
        def hooks():
            return {row["hook"] for row in report("overhead --duration 0.1")["hooks"]}

        run("systemctl stop core-shield-helper")
        Monitor(self, "--cpus 3")
        self.assertEqual(hooks() & {"sched_switch", "sched_wakeup"}, {"sched_switch"})
        Monitor(self, "--cpus 3 --workload 1")
        self.assertIn("sched_wakeup", hooks())

    def test_sleeping_workload_loses_nothing(self):
        self.start_spinner()
        sleeper = self.start_named("taskset -c 3 sleep 600", "sleep")
        wait_for(lambda: kernel.state_of(sleeper.pid) == "S", "sleep to sleep")
        time.sleep(1)
        monitor = Monitor(self, f"--cpus 3 --workload {sleeper.pid}")
        time.sleep(2)
        cpu = monitor.stop()["cpus"][0]
        self.assertEqual(cpu["time"]["idle_ns"], 0)
        self.assertEqual((cpu["stolen_ns"], cpu["ownership"]), (0, None))

    def test_woken_workload_is_charged_its_wait(self):
        self.start_spinner()
        # An idle-class task does not preempt the hog when it wakes.
        waker = self.start_named("taskset -c 3 chrt --idle 0 guest-load wake", "guest-load")
        freeze(waker)
        monitor = Monitor(self, f"--cpus 3 --workload {waker.pid}")
        waited = kernel.schedstat(waker.pid)[1]
        thaw(waker)
        time.sleep(3)
        freeze(waker)
        waited = kernel.schedstat(waker.pid)[1] - waited
        cpu = monitor.stop()["cpus"][0]

        ours = cpu["stolen_ns"] - task(cpu, waker.pid)["interrupted_ns"]
        figure(f"wait {ours / 1e6:.0f} ms, {ours / waited:.2%} of schedstat's")
        self.assertGreater(waited, 100e6)
        self.assertWithin(ours, waited, 0.005, 0, "wait")

    def test_starved_workload_is_charged_before_it_runs_again(self):
        self.let_real_time_tasks_hog()
        spinner = self.start_spinner()
        monitor = Monitor(self, f"--cpus 3 --workload {spinner.pid}")
        self.start_named("taskset -c 3 chrt --fifo 1 core-shieldctl spin", "spinner")
        began = time.monotonic_ns()
        time.sleep(0.7)
        starved = time.monotonic_ns() - began
        cpu = monitor.stop()["cpus"][0]
        self.assertGreater(cpu["stolen_ns"], 0.9 * starved)  # Linux 6.12 lets it run for 5%.
        self.assertWithin(cpu["workload"]["run_ns"] + cpu["stolen_ns"], cpu["interval_ns"], 0.005, 0, "whole")

    def test_silent_core_goes_to_the_task_that_runs_and_not_to_one_that_waits(self):
        self.let_real_time_tasks_hog()
        Monitor(self, "--cpus 2")  # Attaching could wait for the starved spinner.
        self.start_spinner()
        real_time = "taskset -c 3 chrt --fifo 1 core-shieldctl spin"
        elder = self.start_named(real_time, "spinner")  # It waits too, though it has had more time.
        time.sleep(3)
        elder.send_signal(signal.SIGSTOP)
        hog = self.start_named(real_time, "spinner")
        elder.send_signal(signal.SIGCONT)
        cpu = report("monitor --cpus 3 --duration 0.3")["cpus"][0]
        elder.kill()
        self.end(hog)
        self.assertGreater(task(cpu, hog.pid)["run_ns"], 0.7 * cpu["time"]["task_ns"])

    def test_workload_that_moves_away_is_no_longer_waiting(self):
        self.start_spinner()
        leaver = self.start_spinner()
        monitor = Monitor(self, f"--cpus 3 --workload {leaver.pid}")
        time.sleep(0.5)
        os.sched_setaffinity(leaver.pid, {2})
        moved = time.monotonic_ns()
        time.sleep(3)
        away = time.monotonic_ns() - moved
        cpu = monitor.stop()["cpus"][0]
        self.assertTrue(0 < cpu["stolen_ns"] < cpu["interval_ns"] - 0.9 * away, cpu["workload"])
