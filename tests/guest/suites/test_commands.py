"""core-shieldctl's commands, against the real helper."""

import os
import signal
from pathlib import Path

import kernel
import users
from support import GuestCase, call, ctl, report, wait_for


class Run(GuestCase):
    def test_returns_the_commands_status_and_releases(self):
        for command, status in (("true", 0), ("sh -c 'exit 42'", 42), ("sh -c 'kill -9 $$'", 137),
                                ("/etc/passwd", 126), ("no-such-command", 127)):
            ctl(f"run --cpus 3 -- {command}", status=status)
            self.assertEqual(kernel.partitions(), [])

    def test_passes_a_signal_on(self):
        runner, _ = self.start_run("3", "sleep 600", "sleep")
        runner.terminate()
        self.assertEqual(runner.wait(60), 128 + signal.SIGTERM)
        self.assertEqual(kernel.partitions(), [])

    def test_passes_a_hang_up_on(self):
        terminal = users.Terminal(["core-shieldctl", "run", "--cpus", "3", "--", "sh", "-c",
                                   "echo started; exec sleep 600"], lambda: None)
        self.addCleanup(self.end, terminal.process)
        terminal.read_until("started")
        os.close(terminal.master)
        self.assertEqual(terminal.process.wait(60), 128 + signal.SIGHUP)
        self.assertEqual(kernel.partitions(), [])

    def test_killed_releases_and_spares_the_command(self):
        runner, command = self.start_run("3", "sleep 600", "sleep")
        self.assertEqual(os.sched_getaffinity(command), {3})
        runner.kill()
        wait_for(lambda: not Path("/run/core-shield/journal.json").exists(), "the release")
        self.assertEqual(kernel.partitions(), [])
        self.assertEqual(kernel.cgroup_of(command), kernel.cgroup_of(os.getpid()))
        self.assertEqual(os.sched_getaffinity(command), os.sched_getaffinity(0))

    def test_leaves_a_protection_that_it_did_not_make(self):
        self.assertEqual(report("protect 2-3")["cpus"], [2, 3])
        shown = ctl("run --cpus 2 -- grep Cpus_allowed_list /proc/self/status").stdout
        self.assertEqual(shown.split(), ["Cpus_allowed_list:", "2"])
        self.assertEqual(report("status")["cpus"], [2, 3])

    def test_shared_cores_are_released_by_the_last_to_end(self):
        first, _ = self.start_run("3", "sleep 600", "sleep")
        second, command = self.start_run("3", "sleep 600", "sleep")
        first.terminate()
        first.wait(60)
        protection, = report("status")["protections"]
        self.assertEqual([each["pid"] for each in protection["admitted"]], [command])
        second.terminate()
        second.wait(60)
        self.assertEqual(kernel.partitions(), [])


class Protect(GuestCase):
    def test_bad_lists_change_nothing(self):
        online = Path("/sys/devices/system/cpu/cpu2/online")
        online.write_text("0")
        self.addCleanup(online.write_text, "1")
        tree = kernel.cgroup_tree()
        for text, words in (("2", "CPU 2 is offline"), ("0-1,3", "no housekeeping CPU"),
                            ("4", "0 to 3"), ("3-1", '"3-1"')):
            self.assertIn(words, ctl(f"protect {text}", status=2).stderr)
        # The helper does not rely on its clients for this.
        for cpus, words in (("1 2", "CPU 2 is offline"), ("3 0 1 3", "no housekeeping CPU"),
                            ("1 64", "has no CPU 64"), ("1 4294967295", "no CPU"), ("0", "empty")):
            self.assertIn(words, call("Protect", f"aubb {cpus} false false", status=1).stderr)
        self.assertEqual(kernel.cgroup_tree(), tree)

    def test_last_housekeeping_cpu_is_kept(self):
        ctl("protect 1-3")
        self.assertIn("Leave out CPU 0", ctl("protect 0", status=2).stderr)
        self.assertIn("no housekeeping CPU", ctl("protect 0-3", status=2).stderr)

    def test_repeating_is_harmless(self):
        self.assertEqual(report("protect 3")["cpus"], report("protect 3")["cpus"])
        self.assertEqual(report("release")["released"], [3])
        self.assertEqual(report("release")["released"], [])

    def test_bad_processes_are_not_admitted(self):
        threaded = self.start("guest-load threads")
        wait_for(lambda: len(kernel.masks(threaded.pid)) == 3, "three threads")
        self.assertIn("Protect CPU 3", call("Admit", f"auub 1 3 {threaded.pid} false", status=1).stderr)
        ctl("protect 3")
        for pid, words in ((0, "no process"), (4000000, "no process"), (1, "part of the system"),
                           (2, "part of the system"), (max(kernel.masks(threaded.pid)), "is a thread")):
            self.assertIn(words, call("Admit", f"auub 1 3 {pid} false", status=1).stderr)

    def test_hostile_names_stay_text(self):
        ctl("protect 3")
        self.start(["taskset", "-c", "2", "guest-load", "pin", "3", b"\x1b[2J)\n<b>\xe2\x82"])
        escaped = r"\x1b[2J)\x0a<b>\xe2\x82"
        self.assertEqual(wait_for(lambda: report("intruders")["intruders"], "it")[0]["name"], escaped)
        for command in ("intruders", "monitor --cpus 2 --duration 1"):
            shown = ctl(command).stdout
            self.assertIn(escaped, shown)
            self.assertNotIn("\x1b", shown)

    def test_cpuset_made_meanwhile_gets_the_cpu_back(self):
        ctl("protect 3")
        confined = self.start_named("systemd-run --quiet --scope -p AllowedCPUs=2-3 sleep 600", "sleep")
        wait_for(lambda: os.sched_getaffinity(confined.pid) == {2}, "it to be kept off")
        ctl("release")
        self.assertEqual(os.sched_getaffinity(confined.pid), {2, 3})

    def test_cpu_that_comes_online_meanwhile_stays_usable(self):
        online = Path("/sys/devices/system/cpu/cpu2/online")
        online.write_text("0")
        self.addCleanup(online.write_text, "1")
        ctl("protect 3")
        online.write_text("1")
        ctl("release")
        self.assertEqual(os.sched_getaffinity(1), {0, 1, 2, 3})

    def test_lease_becomes_persistent_only_whole_and_for_its_new_owner(self):
        self.allow("bob", "protect")
        self.start_run("2-3", "sleep 600", "sleep", users.remote("bob"))
        self.assertIn("Protect all of 2-3", ctl("protect 3", status=1).stderr)
        protection, = report("protect 2-3")["protections"]
        self.assertEqual((protection["persistent"], protection["owner_uid"]), (True, 0))
