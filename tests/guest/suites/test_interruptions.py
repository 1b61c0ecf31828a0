"""Noise of a known kind goes in, and must come out under its name."""

import json
import os
import re
import shutil
import statistics
import subprocess
import time
from pathlib import Path

import kernel
import users
from support import GuestCase, Monitor, ctl, figure, helper_pid, report, run, wait_for

KNOWS_SENDERS = kernel.SERIES != "6.1"


def turns(cpu, **wanted):
    return [turn for record in cpu["interruptions"]["records"] for turn in record["timeline"]
            if wanted.items() <= turn["cause"].items()]


def causes(cpu, **wanted):
    return [tally for tally in cpu["interruptions"]["causes"] if wanted.items() <= tally["cause"].items()]


def functions(cpu, **wanted):
    return {name for tally in causes(cpu, **wanted) for name in tally["cause"]["functions"]}


class TraceCase(GuestCase):
    def trace(self, workload, more=""):
        return Monitor(self, f"--cpus 3 --workload {workload.pid} --threshold 0 {more}")

    def finish(self, monitor):
        """Whatever the noise was, the interruptions must add up to the time counted as stolen."""
        result = monitor.stop()
        self.assertNotRegex(json.dumps(result), "0x[0-9a-f]{8}|ffff[0-9a-f]{12}")
        cpu = result["cpus"][0]
        traced = cpu["interruptions"]
        self.assertEqual((traced["lost_events"], traced["missed_switches"]), (0, 0))
        self.assertEqual(sum(tally["lengths"]["total_ns"] for tally in traced["causes"]),
                         traced["lengths"]["total_ns"])
        self.assertTrue(all(tally["advice"] for tally in traced["causes"]))
        bridged = sum(tally["lengths"]["total_ns"] for tally in causes(cpu, kind="kernel-exit"))
        ours = traced["lengths"]["total_ns"] + traced["open_ns"] - bridged
        figure(f"interruptions {ours / cpu['stolen_ns']:.2%} of the stolen time")
        # The two do not begin and end in the same instant.
        self.assertAlmostEqual(ours, cpu["stolen_ns"], delta=0.05 * ours + 5e6)
        self.assertLess(bridged, ours)
        cpu["starts"] = result["starts"]
        return cpu


class Interruptions(TraceCase):
    def test_real_time_task_and_its_timer(self):
        monitor = self.trace(self.start_spinner())
        bursts = run("systemd-run -q --scope -u bursts taskset -c 3 chrt --fifo 5 guest-load burst").stdout
        cpu = self.finish(monitor)

        ratios = []
        for start, end in (map(int, line.split()) for line in bursts.splitlines()):
            [turn] = [turn for turn in turns(cpu, kind="task", name="burster")
                      if turn["start_ns"] < start and turn["start_ns"] + turn["length_ns"] > end]
            ratios.append(turn["length_ns"] / (end - start))
            self.assertEqual((turn["actor"]["executable"], turn["actor"]["unit"], turn["actor"]["uid"]),
                             ("/opt/guest/bin/guest-load", "bursts.scope", 0))
        figure(f"the task's length {statistics.median(ratios):.2%} of its own measure")
        self.assertEqual(len(ratios), 5)
        self.assertLess(statistics.median(ratios), 1.05)
        # The kernel moves an isolated CPU's timers away, all but the tick.
        tick = "tick_sched_timer" if kernel.SERIES == "6.1" else "tick_nohz_handler"
        self.assertIn(tick if kernel.ISOLATED else "hrtimer_wakeup", functions(cpu, name="LOC"))

    def test_device_irq_and_kworker(self):
        monitor = self.trace(self.start_spinner())
        irq = kernel.steer_irq("virtio1-requests", "3")
        self.addCleanup(kernel.steer_irq, "virtio1-requests", "0")
        for _ in range(20):
            os.stat("/mnt/out/kernel.log")
        Path("/proc/sys/vm/stat_refresh").write_text("1")  # A work item for every CPU.
        cpu = self.finish(monitor)
        [device] = causes(cpu, kind="hard-irq", name=irq, description="virtio1-requests")
        self.assertGreaterEqual(device["lengths"]["count"], 10)
        self.assertIn("refresh_vm_stats", functions(cpu, kind="kernel-thread"))

    def test_tlb_shootdown_and_its_sender(self):
        pair = self.start("guest-load shootdown")
        sender = kernel.wait_for_thread(pair.pid, "unmapper")
        monitor = self.trace(pair)
        time.sleep(0.6)
        cpu = self.finish(monitor)
        self.assertEqual("who sent an IPI" not in monitor.notes, KNOWS_SENDERS)
        shootdowns = turns(cpu, name="CAL", reason="tlb-shootdown")
        self.assertGreater(len(shootdowns), 2)
        senders = [turn["actor"] for turn in shootdowns]
        self.assertEqual({each and (each["name"], each["tid"], each["cpu"]) for each in senders},
                         {("unmapper", sender, 1) if KNOWS_SENDERS else None})

    def test_process_that_is_gone_before_anyone_looks(self):
        file = shutil.copy("/bin/busybox", "/tmp/<b>=1+1\x1b[0m")
        self.addCleanup(os.unlink, file)
        name = "<b>=1+1\\x1b[0m"
        monitor = self.trace(self.start_spinner(), "--starts")
        parent = self.start(["guest-load", "blink", file], stderr=subprocess.DEVNULL)
        parent.wait()
        cpu = self.finish(monitor)
        [start] = [each for each in cpu["starts"]["programs"] if each["actor"]["name"] == name]
        self.assertEqual((start["actor"]["parent"], start["parent_name"], start["actor"]["executable"]),
                         (parent.pid, "guest-load", f"/tmp/{name}"))
        own = turns(cpu, kind="task", name=name)
        self.assertEqual({(turn["actor"]["pid"], turn["actor"]["parent"], turn["actor"]["executable"])
                          for turn in own}, {(start["actor"]["pid"], parent.pid, f"/tmp/{name}")})
        figure(f"it ran for {sum(turn['own_ns'] for turn in own) / 1e6:.1f} ms")

    def test_tick_says_why_it_runs(self):
        spinner = self.start_spinner()
        self.start_spinner()
        monitor = self.trace(spinner)
        time.sleep(2)
        ticks = causes(self.finish(monitor), name="LOC")
        self.assertEqual(ticks[0]["cause"]["reason"],
                         "tick-several-tasks" if kernel.ISOLATED else "tick-not-nohz-full")

    def test_woken_workload_waits_for_idle_and_a_sleeping_one_for_nothing(self):
        monitor = self.trace(self.start_named("taskset -c 3 guest-load wake", "guest-load"))
        time.sleep(1)
        cpu = self.finish(monitor)
        self.assertGreater(causes(cpu, kind="idle")[0]["lengths"]["count"], 5)
        self.assertLess(cpu["interruptions"]["lengths"]["total_ns"], 0.5 * cpu["time"]["idle_ns"])

    def test_starved_workload_shows_before_it_runs_again(self):
        self.let_real_time_tasks_hog()
        monitor = self.trace(self.start_named("taskset -c 3 chrt --fifo 1 guest-load wake", "guest-load"))
        hog = self.start_named("taskset -c 3 chrt --fifo 2 core-shieldctl spin", "spinner")
        time.sleep(0.3)
        traced = monitor.stop()["cpus"][0]["interruptions"]
        self.end(hog)
        self.assertGreater(traced["open_ns"], 0.25e9)

    def test_throttling_is_counted(self):
        spinner = self.start_named("systemd-run -q --scope -u capped -p CPUWeight=50 taskset -c 3 "
                                   "core-shieldctl spin", "spinner")
        monitor = self.trace(spinner)
        cgroup = kernel.CGROUPS / "system.slice/capped.scope"
        (cgroup / "cpu.max").write_text("10000 100000")
        wait_for(lambda: "nr_throttled 0" not in (cgroup / "cpu.stat").read_text(), "the kernel to throttle")
        self.assertGreater(monitor.stop()["cpus"][0]["interruptions"]["throttles"], 0)

    def test_small_buffer_loses_events_and_says_so(self):
        self.configure_helper("ExecStart=\nExecStart=/usr/local/libexec/core-shield-helper --trace-buffer 4")
        spinner = self.start_spinner()
        self.start("sh -c 'while :; do taskset -c 3 guest-load datagrams; done'")
        shown = ctl(f"monitor --cpus 3 --workload {spinner.pid} --interruptions --duration 3").stdout
        figure(re.search(r"[\d,]+ events found the buffer full", shown)[0])
        self.assertRegex(shown, r"Interruptions +[\d,]+: p50")  # It finds its feet again after each loss.

    def test_two_tracers_get_their_own_and_a_watcher_gets_none(self):
        first, second = self.start_spinner(), self.start_spinner()
        watcher = Monitor(self, f"--cpus 3 --workload {first.pid}", users.local("alice"))
        fine = self.trace(first)
        coarse = Monitor(self, f"--cpus 3 --workload {second.pid} --threshold 3600s")
        time.sleep(0.5)
        traced = coarse.stop()["cpus"][0]["interruptions"]
        self.assertEqual((traced["records"], traced["unlisted"]), ([], 0))
        self.assertGreater(traced["foreign_switches"], 5)
        self.assertEqual({turn["actor"]["pid"] for turn in turns(self.finish(fine), name="spinner")},
                         {second.pid})
        seen = watcher.stop()
        self.assertEqual((seen["cpus"][0]["interruptions"], seen["starts"]), (None, None))
        ctl("monitor --cpus 3 --starts", users.local("alice"), status=3)

    def test_tracer_of_a_protected_machine_attaches_nothing(self):
        self.start_run("3", "core-shieldctl spin", "spinner")
        links = kernel.bpf_links(helper_pid())
        monitor = Monitor(self, "--cpus 3 --interruptions --starts")
        self.assertEqual(kernel.bpf_links(helper_pid()), links)
        self.assertIsNotNone(monitor.stop()["cpus"][0]["interruptions"])
        self.assertEqual(kernel.bpf_links(helper_pid()), links)


class Disk(TraceCase):
    """It needs the hardware profile."""

    def test_disk_irq(self):
        run("insmod /opt/guest/virtio_blk.ko")
        self.addCleanup(run, "rmmod virtio_blk")
        wait_for(Path("/dev/vda").exists, "the disk")
        monitor = self.trace(self.start_spinner())
        run("taskset -c 3 dd if=/dev/vda of=/dev/null bs=4k count=50 iflag=direct")
        [queue] = causes(self.finish(monitor), kind="hard-irq", description="virtio2-req.3")
        self.assertGreater(queue["lengths"]["total_ns"], 0)  # Many IRQs can fall into one interruption.


class Budget(GuestCase):
    def test_one_password_and_the_commands_own_status(self):
        terminal = users.Terminal(["core-shieldctl", "run", "--cpus", "3", "--budget",
                                   "longest=60s, Stolen = 100%", "--", "sh", "-c", "exit 7"],
                                  users.remote("alice"))
        self.assertEqual(terminal.answer("alice\n").finish(), 7, terminal.screen)
        self.assertEqual(terminal.screen.count("Password:"), 1)
        self.assertIn("Within budget", terminal.screen)
        self.assertEqual(kernel.partitions(), [])

    def test_a_loop_with_a_core_to_itself_is_within_a_real_budget(self):
        done = ctl("run --cpus 3 --budget longest=1s,stolen=30%,switches=200 -- "
                   "core-shieldctl spin --duration 3")
        self.assertIn("Within budget", done.stderr)

    def test_each_limit_is_exceeded_alone(self):
        ctl("protect 3")
        for limit in ("longest=1ns", "stolen=0%", "switches=0"):
            done = ctl(f"run --cpus 3 --budget {limit} -- sh -c 'core-shieldctl spin --duration 1 & "
                       "sleep 0.3; echo 1 >/proc/sys/vm/stat_refresh; wait; echo out'", status=4)
            self.assertEqual(done.stdout, "out\n")
            self.assertIn(f"Over budget: {limit.split('=')[0]}.", done.stderr)
        self.assertRegex(done.stderr, r"kworker/3:\d+: \w+")

    def test_no_verdict_without_the_helper(self):
        done = ctl("run --cpus 3 --budget longest=60s -- sh -c "
                   "'kill -9 $(pidof core-shield-helper); sleep 1'", status=1)
        self.assertIn("could not be checked in full", done.stderr)


class Probe(GuestCase):
    def test_rival_is_explained_and_the_emulator_is_not(self):
        self.start_spinner()
        found = report("probe --cpus 3 --duration 3")
        lost, matching = found["gaps"]["total_ns"], found["matching"]
        figure(f"{found['explained_ns'] / lost:.1%} of {lost / 1e6:.0f} ms explained")
        self.assertEqual(found["caveats"], [])
        self.assertEqual(found["explained_ns"] + matching["around_interruptions_ns"] + matching["silent_ns"],
                         lost)
        self.assertEqual(found["explained_ns"] + found["unexplained_ns"], lost)
        self.assertGreater(found["unexplained_ns"], 0)
        self.assertEqual(found["interruptions"]["causes"][0]["cause"]["name"], "spinner")
        # The first and the last interruption can lie outside the loop.
        self.assertAlmostEqual(found["explained_ns"], found["interruptions"]["lengths"]["total_ns"],
                               delta=0.03 * lost + 3 * found["interruptions"]["lengths"]["max_ns"])

    def test_protected_core_and_no_privilege(self):
        self.assertIsNone(report("probe --cpus 3 --duration 0.3 --alone", users.remote("bob"))["matching"])
        self.assertIn("--alone", ctl("probe --cpus 3", users.remote("bob"), status=3).stderr)
        self.allow("alice", "protect")
        alice = users.local("alice")
        ctl("protect 3", alice)
        self.assertIn("Gaps", ctl("probe --cpus 3 --duration 0.5", alice).stdout)
        self.assertEqual(report("intruders")["intruders"], [])
