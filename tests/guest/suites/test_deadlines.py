"""What goes with deadlines: verdicts, workloads, marks, stacks and the flight recorder."""

import json
import re
import shutil
import signal
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import kernel
import users
from loops import LoopCase, cause_of, logged_cycles, logged_misses, main_part
from support import Monitor, ctl, figure, helper_pid, report, run, wait_for


class Verdicts(LoopCase):
    def throttle(self, workload, cgroup):
        """Caps the cgroup for a while. Gives the throttled time by Core Shield, and by cpu.stat."""
        monitor = Monitor(self, f"--cpus 3 --workload {workload.pid} --deadline 1s")
        (cgroup / "cpu.max").write_text("20000 100000")
        time.sleep(3)
        (cgroup / "cpu.max").write_text("max")
        ours = monitor.stop()["waits"]["throttled_ns"]
        theirs = re.search(r"^throttled_usec (\d+)", (cgroup / "cpu.stat").read_text(), re.M)[1]
        return ours, int(theirs) * 1000

    def test_lock_is_over_a_late_budget_and_shown_under_any_other(self):
        done = ctl("run --cpus 1,3 --budget late=50ms -- taskset -c 3 guest-loop lock 2", status=4)
        self.assertIn("Over budget: late.", done.stderr)
        self.assertIn(int(re.search(r"(\d+) of [\d,]+ cycles", done.stderr)[1]),
                      range(len(logged_misses(done.stdout)), len(logged_cycles(done.stdout)) + 1))
        self.assertIn("Lock, let go by holder", done.stderr)
        done = ctl("run --cpus 1,3 --budget longest=10s -- taskset -c 3 guest-loop lock 2")
        blocked = re.search(r"Within budget. No limit covers the time that it spent ([\d.]+) (m?)s blocked",
                            done.stderr)
        self.assertGreater(float(blocked[1]) * (1e6 if blocked[2] else 1e9),
                           0.9 * sum(logged_misses(done.stdout)))

    def test_calm_loop_is_within_it_and_a_spinner_has_no_verdict(self):
        self.assertIn("kept the deadline", ctl("run --cpus 3 --budget late=1s -- guest-loop calm 2").stderr)
        done = ctl("run --cpus 3 --budget late=1s -- core-shieldctl spin --duration 1", status=1)
        self.assertIn("must mark its cycles", done.stderr)
        done = run(["core-shieldctl", "run", "--cpus=3", "--budget=late=1s", "/usr/bin/python3", "-c",
                    "import time\nfor _ in range(9): time.sleep(.01)\n"
                    "while time.process_time() < 6: pass"], status=1)
        self.assertIn("in a last cycle that never ended", done.stderr)

    def test_threads_that_wait_in_line_are_throttled_too(self):
        """The quota is on a cgroup further up."""
        self.addCleanup(run, "systemctl stop capped.slice")
        load = self.start_named("systemd-run -q --scope --slice=capped -p CPUWeight=50 taskset -c 3 "
                                "stress -q -c 2", "stress")
        ours, theirs = self.throttle(load, kernel.CGROUPS / "capped.slice")
        figure(f"{ours / 2 / theirs:.2%} of cpu.stat's, for each of two")
        self.assertAlmostEqual(ours / 2 / theirs, 1, delta=0.1)

    def test_thread_in_line_behind_a_throttled_real_time_task_is_throttled_too(self):
        """The limit gives the CPU to the ordinary spinner, and the second in line never gets it."""
        _, second, first = (self.start_spinner() for _ in range(3))  # The last is ended first.
        run(f"chrt --fifo --pid 10 {second.pid}")
        monitor = Monitor(self, f"--cpus 3 --workload {second.pid} --deadline 1s")
        run(f"chrt --fifo --pid 20 {first.pid}")
        time.sleep(10)
        throttled = monitor.stop()["waits"]["throttled_ns"]
        figure(f"throttled for {throttled / 1e6:.0f} ms")
        self.assertGreater(throttled, 250e6)  # The limit is 50 ms in each second.

    def test_spent_deadline_runtime_is_throttled(self):
        self.let_real_time_tasks_hog()  # Otherwise SCHED_DEADLINE refuses a pinned task.
        spinner = self.start_spinner()
        monitor = Monitor(self, f"--cpus 3 --workload {spinner.pid} --deadline 1s")
        run(f"chrt --deadline --sched-runtime 20000000 --sched-period 100000000 --pid 0 {spinner.pid}")
        time.sleep(3)
        summary = monitor.stop()
        ratio = summary["waits"]["throttled_ns"] / summary["cpus"][0]["time"]["idle_ns"]
        figure(f"{ratio:.2%} of the CPU's idle time")
        self.assertAlmostEqual(ratio, 1, delta=0.08)

    def test_deadline_job_that_yields_is_not_throttled(self):
        self.let_real_time_tasks_hog()
        job = self.start(["taskset", "-c", "3", "python3", "-c", "import os\nwhile True: os.sched_yield()"])
        monitor = Monitor(self, f"--cpus 3 --workload {job.pid} --deadline 1s")
        run(f"chrt --deadline --sched-runtime 90000000 --sched-period 100000000 --pid 0 {job.pid}")
        time.sleep(2)
        summary = monitor.stop()
        self.assertGreater(summary["cpus"][0]["time"]["idle_ns"], 1e9)
        self.assertEqual(summary["waits"]["throttled_ns"], 0)

    def test_throttled_time_is_the_kernels_own(self):
        spinner = self.start_named("systemd-run -q --scope -u capped -p CPUWeight=50 taskset -c 3 "
                                   "core-shieldctl spin", "spinner")
        ours, theirs = self.throttle(spinner, kernel.CGROUPS / "system.slice/capped.scope")
        figure(f"{ours / theirs:.2%} of cpu.stat's")
        self.assertAlmostEqual(ours, theirs, delta=0.05 * theirs)

    def test_cycle_that_never_ends_is_over_budget(self):
        self.let_real_time_tasks_hog()
        loop = self.start_named("taskset -c 3 chrt --fifo 1 guest-loop calm", "guest-loop")
        monitor = Monitor(self, f"--cpus 3 --workload {loop.pid} --deadline 100ms")
        time.sleep(0.5)
        hog = self.start_named("taskset -c 3 chrt --fifo 2 core-shieldctl spin", "spinner")
        time.sleep(0.3)
        deadlines = monitor.stop()["deadlines"]
        self.end(hog)
        self.assertGreater(deadlines["open_ns"], 0.25e9)

    def test_slow_thread_is_named_and_can_be_chosen(self):
        shown = ctl("monitor --cpus 3 --deadline 50ms -- guest-loop thread 3").stdout
        self.assertRegex(shown, r"mixer \(thread \d+ of PID \d+\) is not held to the deadline")
        self.assertIn("mixer runs as SCHED_FIFO 20, and guest-loop as SCHED_OTHER.", shown)
        misses = self.watch("guest-loop thread 3", "--thread mixer")["deadlines"]["misses"]
        self.assertEqual({(miss["thread"]["name"], cause_of(miss, "hypervisor")) for miss in misses},
                         {("mixer", "own-work")})


class Workloads(LoopCase):
    def test_wrappers_children_are_workload_whenever_they_were_born(self):
        wrapper = self.start("taskset -c 3 sh -c 'core-shieldctl spin & read go; "
                             "sh -c \"guest-load wake & wait\"'", stdin=subprocess.PIPE)
        wait_for(lambda: "spinner" in map(kernel.name_of, kernel.children_of(wrapper.pid)), "its child")
        self.start_named("taskset -c 3 guest-loop calm", "guest-loop")
        monitor = Monitor(self, f"--cpus 3 --workload {wrapper.pid}")
        wrapper.stdin.close()
        time.sleep(2)
        cpu = monitor.stop()["cpus"][0]
        roles = {row["name"]: row["workload"] for row in cpu["tasks"]}
        self.assertEqual([roles[name] for name in ("spinner", "guest-load", "guest-loop")],
                         [True, True, False])
        self.assertGreater(cpu["ownership"], 0.8)

    def test_two_admitted_programs_are_each_others_intruders(self):
        self.start_run("3", "core-shieldctl spin", "spinner")
        done = ctl("run --cpus 3 --budget stolen=20% -- core-shieldctl spin --duration 2", status=4)
        self.assertIn("this program was admitted too", done.stderr)
        self.assertNotIn("Protect the core", done.stderr)
        self.start_run("3", "core-shieldctl spin", "spinner")
        cpu = report("monitor --cpus 3 --interruptions --duration 2")["cpus"][0]
        self.assertAlmostEqual(cpu["ownership"], 0.5, delta=0.05)
        top = cpu["interruptions"]["causes"][0]
        self.assertEqual((top["cause"]["name"], top["remedy"]), ("spinner", None))

    def test_admitted_thread_has_its_deadline_and_its_lock_holder(self):
        loop = self.start_named("taskset -c 0 guest-loop lock", "guest-loop")
        kernel.wait_for_thread(loop.pid, "holder")
        ctl("protect 3")
        ctl(f"admit --cpus 3 --tid {loop.pid}")
        deadlines = report("monitor --cpus 3 --deadline 50ms --duration 3")["deadlines"]
        waits = [main_part(miss) for miss in deadlines["misses"] if miss["cause"] == "lock"]
        if not waits[-1]["name"]:  # Nobody had let the lock go when the watching ended.
            waits.pop()
        held_up = [[delay["name"] for delay in wait["holder_delays"][:1]] for wait in waits]
        self.assertGreater(len(held_up), 5)
        self.assertEqual(held_up[1:], [["sleep"]] * (len(held_up) - 1))  # The first began unwatched.
        self.assertTrue(deadlines["protected"])
        self.assertIn("Beginning to follow cycles", ctl("status").stdout)

    def test_monitor_tells_of_the_end_and_has_the_commands_status(self):
        done = ctl("monitor --cpus 3 -- sh -c 'grep Cpus_allowed_list /proc/self/status; exit 7'", status=7)
        self.assertRegex(done.stdout, r"Cpus_allowed_list:\s3\n")
        self.assertRegex(done.stderr, r"The workload, sh \(PID \d+\), has ended with status 7.")
        self.assertIn("was sent SIGTERM, and has ended",
                      ctl("monitor --cpus 3 --duration 0.5 -- sleep 600").stderr)
        sleeper = self.start("sleep 600")
        monitor = Monitor(self, f"--cpus 3 --workload {sleeper.pid}")
        sleeper.kill()
        self.assertIn(f"The workload, sleep (PID {sleeper.pid}), has ended.",
                      monitor.process.stderr.readline())

    def test_nothing_is_attached_for_cycles_unless_they_are_asked_for(self):
        def hooks():
            return [row["hook"] for row in report("overhead --duration 0.1")["hooks"]]

        run("systemctl stop core-shield-helper")
        Monitor(self, "--cpus 3 --workload 1 --interruptions")
        links = kernel.bpf_links(helper_pid())
        self.assertNotIn("sched_waking", hooks())
        monitor = Monitor(self, "--cpus 3 --workload 1 --deadline 1s")
        self.assertIn("sched_waking", hooks())
        monitor.stop()
        wait_for(lambda: kernel.bpf_links(helper_pid()) == links, "the programs to be detached")


class Marks(LoopCase):
    def test_spinning_loop_has_misses_from_its_first_cycle_to_its_last(self):
        self.start_named("taskset -c 3 guest-loop rival", "rival")
        summary = self.watch("guest-loop marks+calm 5")
        self.assertCauses(self.assertFindsMisses(summary["deadlines"], summary["logged"]), "task", "rival")
        self.assertEqual([loop["mark"] for loop in summary["deadlines"]["loops"]], ["orders"])

    def test_running_loop_is_found_and_goes_quiet_again(self):
        def deadline_in_its_memory():
            [file] = [each
                      for each in Path(f"/proc/{loop.pid}/fd").iterdir() if "marks" in str(each.readlink())]
            return int.from_bytes(file.read_bytes()[:8], "little")

        loop = self.start_named("taskset -c 3 guest-loop marks+faults", "guest-loop")
        found = report(f"monitor --cpus 3 --workload {loop.pid} --deadline 50ms --duration 2")
        self.assertEqual(found["deadlines"]["causes"][0]["part"]["cause"], "page-fault")
        ctl("status")  # The helper answers the end of a subscription before it acts on it.
        self.assertEqual(deadline_in_its_memory(), 0)
        monitor = Monitor(self, f"--cpus 3 --workload {loop.pid} --deadline 50ms")
        wait_for(lambda: deadline_in_its_memory() == 50e6, "the deadline to arrive")
        run("systemctl kill --signal KILL core-shield-helper")
        monitor.process.communicate(timeout=60)
        wait_for(lambda: deadline_in_its_memory() == 0, "the lease to run out")

    def test_marks_make_no_system_call(self):
        self.watch("strace -o /tmp/calls guest-loop marks+work 2")
        calls = Path("/tmp/calls").read_text().partition("gettid()")[2].splitlines()[1:]
        self.assertLess(len(calls), 8, calls)


class Stacks(LoopCase):
    def frames(self, miss):
        return {stack["thread"]["name"]: " ".join(stack["frames"]) for stack in miss["stacks"]}

    def test_late_thread_and_whoever_held_it_up(self):
        frames = self.frames(self.watch("guest-loop lock 2", "--stacks")["deadlines"]["misses"][3])
        self.assertRegex(frames["guest-loop"], "pthread_mutex_lock.*readShared.*main")
        self.assertIn("contend", frames["holder"])
        frames = self.frames(self.watch("guest-loop work 2", "--stacks")["deadlines"]["misses"][3])
        self.assertIn("crunch", frames["guest-loop"])
        self.assertEqual(self.watch("guest-loop work 2")["deadlines"]["misses"][3]["stacks"], [])

    def test_only_of_processes_that_the_caller_may_inspect(self):
        self.start_named("taskset -c 3 guest-loop rival", "rival")
        self.allow("alice", "trace")
        summary = self.watch("guest-loop calm 2", "--stacks")
        self.assertIn("crunch", self.frames(summary["deadlines"]["misses"][3])["rival"])
        self.assertNotIn('"words"', json.dumps(summary))

        loop = self.start_named("taskset -c 3 guest-loop calm", "guest-loop", users.local("alice"))
        signals = self.start(["/usr/bin/python3", "-B", "/opt/guest/suites/stack_listener.py", str(loop.pid)],
                             users.local("alice"), stdout=subprocess.PIPE, text=True)
        heard = json.loads(signals.communicate(timeout=90)[0])
        self.assertIn("task", heard["causes"])
        self.assertEqual(heard["copies"], ["guest-loop"])


class FlightRecorder(LoopCase):
    def setUp(self):
        super().setUp()
        self.folder = Path(tempfile.mkdtemp())
        self.addCleanup(shutil.rmtree, self.folder)
        self.file = self.folder / "night.csrec"

    def test_only_what_led_up_to_each_miss_is_saved(self):
        loop = self.start_named("taskset -c 3 guest-loop calm", "guest-loop")
        monitor = Monitor(self,
                          f"--cpus 3 --workload {loop.pid} --deadline 300ms --keep 1s --record {self.file}")
        for number in (1, 2):
            time.sleep(4)
            self.assertEqual(self.file.exists(), number == 2)
            run("taskset -c 3 chrt --fifo 5 core-shieldctl spin --duration 0.5")
            self.assertIn(f"night.csrec@Miss {number}", monitor.process.stderr.readline())
        time.sleep(2)
        monitor.process.send_signal(signal.SIGKILL)  # What is saved does not wait for the end.
        whole, second = (report(f"report '{self.file}{part}'") for part in ("", "@Miss 2"))
        self.assertEqual([(each["deadlines"]["missed"], each["deadlines"]["misses"][-1]["cause"])
                          for each in (whole, second)], [(2, "task"), (1, "task")])
        self.assertTrue(2e9 <= second["cpus"][0]["interval_ns"] < 4e9, second["cpus"][0]["interval_ns"])
        self.assertLess(whole["cpus"][0]["interval_ns"], 8e9)
        self.assertIn("flight recording", " ".join(whole["caveats"]))

    def test_a_budget_saves_only_if_it_is_missed(self):
        run_ = f"run --cpus 3 --keep 2s --record {self.file} --budget"
        self.assertIn("nothing was saved", ctl(f"{run_} late=1s -- guest-loop calm 1").stderr)
        self.assertEqual(list(self.folder.iterdir()), [])
        ctl(f"{run_} late=50ms -- guest-loop work 2", status=4)
        misses = report(f"report {self.file}")["deadlines"]["misses"]
        self.assertEqual(statistics.mode(cause_of(miss, "hypervisor") for miss in misses), "own-work")
