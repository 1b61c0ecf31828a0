"""The helper starts on demand, goes when idle, and survives its own death."""

import json
import os
import re
import signal
import subprocess
import time

import kernel
from support import JOURNAL, UNIT, GuestCase, Monitor, call, ctl, helper_pid, report, run, wait_for


class Lifecycle(GuestCase):
    def spy_on(self, member):
        spy = self.start(["timeout", "90", "dbus-monitor", "--system", f"member='{member}'"],
                         stdout=subprocess.PIPE, text=True)
        self.assertIn("NameAcquired", spy.stdout.readline())
        return spy

    def test_starts_on_demand_and_exits_when_idle(self):
        run(f"systemctl stop {UNIT}")
        monitor = Monitor(self, "--cpus 3")
        self.assertEqual(monitor.notes, "")  # Every interrupt source of this kernel is hooked.
        self.assertGreater(kernel.bpf_links(helper_pid()), 20)
        monitor.stop()
        wait_for(lambda: kernel.bpf_links(helper_pid()) == 0, "the programs to be detached")

        ctl("run --cpus 3 -- taskset -pc 3 1", status=1)
        wait_for(lambda: helper_pid() == 0, "the helper to exit")
        self.assertEqual(run(f"systemctl show --value -p Result {UNIT}").stdout, "success\n")
        self.assertIn("Protected CPU 3", run(f"journalctl -u {UNIT}").stdout)
        self.assertEqual([row["name"] for row in report("intruders")["intruders"]], ["taskset"])

    def test_watcher_of_a_protected_machine_attaches_nothing(self):
        ctl("protect 3")
        links = kernel.bpf_links(helper_pid())
        monitor = Monitor(self, "--cpus 2")
        self.assertEqual(kernel.bpf_links(helper_pid()), links)
        for pid in (helper_pid(), monitor.process.pid):
            self.assertEqual(set(map(frozenset, kernel.masks(pid).values())), {frozenset({0, 1})})
        monitor.stop()
        self.assertEqual(kernel.bpf_links(helper_pid()), links)
        self.assertEqual(report("intruders")["intruders"], [])

    def test_restart_and_crash_keep_protection_and_stop_releases_it(self):
        bystander = self.start_named("taskset -c 1,3 sleep 600", "sleep")
        runner, workload = self.start_run("3", "sleep 600", "sleep")
        ctl("protect 2")
        for end in (lambda: run(f"systemctl restart {UNIT}"),
                    lambda: os.kill(helper_pid(), signal.SIGKILL)):
            old = helper_pid()
            end()
            wait_for(lambda: helper_pid() not in (0, old), "a new helper")
            status = report("status")
            self.assertEqual((status["state"], status["cpus"]), ("protected", [2, 3]))
        late = self.start("taskset -c 2 true", stderr=subprocess.DEVNULL)
        wait_for(lambda: late.pid in [row["pid"] for row in report("intruders")["intruders"]], "it")

        run(f"systemctl stop {UNIT}")
        self.assertEqual(kernel.partitions(), [])
        self.assertEqual(os.sched_getaffinity(bystander.pid), {1, 3})
        self.assertEqual(kernel.cgroup_of(workload), kernel.cgroup_of(runner.pid))

    def test_lease_that_ended_while_the_helper_was_down_is_released(self):
        runner, _ = self.start_run("3", "sleep 600", "sleep")
        helper = helper_pid()
        os.kill(helper, signal.SIGSTOP)
        runner.kill()
        runner.wait()
        os.kill(helper, signal.SIGKILL)
        wait_for(lambda: not JOURNAL.exists(), "the release")
        self.assertEqual(kernel.partitions(), [])

    def test_journal_from_a_newer_release_is_left_alone(self):
        run(f"systemctl stop {UNIT}")
        JOURNAL.parent.mkdir(exist_ok=True)
        JOURNAL.write_text('{"version": 99}')
        self.addCleanup(run, f"systemctl stop {UNIT}")
        self.addCleanup(JOURNAL.unlink)
        self.assertIn("format version 99", ctl("protect 3", status=1).stderr)
        self.assertEqual(report("monitor --cpus 3 --duration 0.3")["source"], "ebpf")
        run(f"systemctl stop {UNIT}")
        self.assertEqual(JOURNAL.read_text(), '{"version": 99}')

    def test_stalled_client_is_told_and_others_lose_nothing(self):
        stalled, other = Monitor(self, "--cpus 3"), Monitor(self, "--cpus 3")
        stalled.process.send_signal(signal.SIGSTOP)
        time.sleep(7)
        stalled.process.send_signal(signal.SIGCONT)
        time.sleep(1.5)
        others, own = other.stop(), stalled.stop()
        self.assertEqual(others["skipped_samples"], 0)
        self.assertGreater(own["skipped_samples"], 0)
        self.assertGreaterEqual(own["cpus"][0]["interval_ns"], others["cpus"][0]["interval_ns"])

    def test_watchers_with_different_workloads_do_not_mix(self):
        spinner = self.start_spinner()
        sleeper = self.start_named("sleep 600", "sleep")
        first = Monitor(self, f"--cpus 3 --workload {sleeper.pid}")
        time.sleep(2)
        second = Monitor(self, f"--cpus 3 --workload {spinner.pid}")
        time.sleep(1)
        busy, asleep = second.stop()["cpus"][0], first.stop()["cpus"][0]
        self.assertEqual(asleep["workload"]["run_ns"], 0)
        self.assertAlmostEqual((busy["workload"]["run_ns"] + busy["stolen_ns"]) / busy["interval_ns"],
                               1, delta=0.05)

    def test_monitor_that_loses_the_helper_says_so_and_sums_up(self):
        monitor = Monitor(self, "--cpus 3")
        time.sleep(1)
        run(f"systemctl stop {UNIT}")
        output, errors = monitor.process.communicate(timeout=90)
        self.assertEqual((monitor.process.returncode, json.loads(output)["source"]), (1, "ebpf"))
        self.assertIn("helper has stopped", errors)

    def test_helper_that_exits_after_the_last_sample_is_no_failure(self):
        monitor, spy, helper = Monitor(self, "--cpus 3"), self.spy_on("Unsubscribe"), helper_pid()
        os.kill(helper, signal.SIGSTOP)
        monitor.process.send_signal(signal.SIGINT)
        self.assertTrue(any("member=Unsubscribe" in line for line in spy.stdout))
        monitor.process.send_signal(signal.SIGSTOP)
        os.kill(helper, signal.SIGCONT)
        wait_for(lambda: helper_pid() == 0, "the helper to exit")
        monitor.process.send_signal(signal.SIGCONT)
        self.assertNotIn("has stopped", monitor.process.communicate(timeout=90)[1])
        self.assertEqual(monitor.process.returncode, 0)

    def test_coming_and_going_cuts_no_extra_samples(self):
        steady = Monitor(self, "--cpus 3")
        spy = self.spy_on("Sample")
        for _ in range(10):
            call("Subscribe", "auub 1 3 0 false")
        steady.stop()
        spy.terminate()
        ends = re.findall(r'"monotonic_ns"\s+variant\s+uint64 (\d+)', spy.stdout.read())
        ends = sorted(set(map(int, ends)))
        self.assertGreater(len(ends), 5)
        # Under emulation the odd reading comes late, and so the next one early.
        gaps = sorted(later - earlier for earlier, later in zip(ends, ends[1:]))
        self.assertGreater(gaps[2], 50e6)

    def test_client_that_never_answers_is_pinged_once(self):
        spy = self.spy_on("Ping")
        run("guest-load deaf")
        spy.terminate()
        self.assertEqual(spy.stdout.read().count("path=/org/coreshield/Subscriber"), 1)

    def test_subscribers_hear_of_a_repair(self):
        ctl("protect 3")
        Monitor(self, "--cpus 3")
        spy = self.spy_on("StatusChanged")
        run("systemctl stop coreshield_3.slice")
        self.assertTrue(any("was repaired" in line for line in spy.stdout))
