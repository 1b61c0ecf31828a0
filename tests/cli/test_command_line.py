"""What the programs say with no helper to reach."""

import json
import os
import subprocess
import unittest


def run(*command):
    return subprocess.run(command, capture_output=True, text=True, timeout=60)


class CommandLine(unittest.TestCase):
    def setUp(self):
        self.assertIn("nonexistent", os.environ["DBUS_SYSTEM_BUS_ADDRESS"])
        self.cpu = str(min(os.sched_getaffinity(0)))

    def test_every_command_has_help(self):
        for command in ("monitor", "protect", "release", "status", "intruders", "run", "spin", "admit",
                        "allow", "rules", "lab", "probe", "report", "compare", "doctor", "hypercalls",
                        "vms", "overhead"):
            done = run("core-shieldctl", command, "--help")
            self.assertEqual(done.returncode, 0)
            self.assertIn(f"core-shieldctl {command}", done.stdout)
        self.assertIn("--screenshot", run("core-shield", "--help").stdout)

    def test_probe_measures_alone_and_a_trace_is_never_faked(self):
        done = run("core-shieldctl", "probe", "--cpus", self.cpu, "--duration", "0.3", "--json")
        self.assertIn("will not be explained", done.stderr)
        found = json.loads(done.stdout)
        self.assertGreater(found["turns"], found["gaps"]["count"])
        self.assertEqual(sum(bucket["count"] for bucket in found["gaps"]["buckets"]), found["gaps"]["count"])
        self.assertEqual((found["explained_ns"], found["unexplained_ns"]), (None, None))
        self.assertEqual(run("core-shieldctl", "monitor", "--cpus", self.cpu, "--starts").returncode, 1)

    def test_probe_with_a_period_times_each_wake_up(self):
        found = json.loads(run("core-shieldctl", "probe", "--cpus", self.cpu, "--period", "5ms", "--alone",
                               "--duration", "0.5", "--json").stdout)
        self.assertTrue(0 < found["latencies"]["count"] <= 100, found)
        self.assertEqual((found["period_ns"], found["deadlines"]), (5_000_000, None))

    def test_monitor_keeps_its_commands_output_out_of_the_json(self):
        watch = ["core-shieldctl", "monitor", "--cpus", self.cpu, "--json", "--"]
        done = run(*watch, "sh", "-c", "echo hello; exit 5")
        self.assertEqual((done.returncode, json.loads(done.stdout)["source"]), (5, "proc"))
        self.assertIn("hello", done.stderr)
        self.assertEqual(run(*watch, "no-such-program").returncode, 127)

    def test_cpuid_is_timed_without_a_vm(self):
        """No campaign may run here: only the guest's /dev/kvm is ours to use."""
        if os.uname().machine != "x86_64":
            self.skipTest("CPUID is an x86 instruction")
        done = run("core-shieldctl", "hypercalls", "--cpus", self.cpu, "--cpuid", "--json")
        line, = json.loads(done.stdout)["calls"]
        self.assertIn("times CPUID", done.stderr)
        self.assertEqual((line["call"], line["lengths"]["count"]), ("cpuid", 10000))
        self.assertTrue(0 < line["lengths"]["total_ns"] < line["elapsed_ns"])

    def test_bad_usage_names_its_cause(self):
        watch = ["core-shieldctl", "monitor", "--cpus", self.cpu]
        for command, words in (
            (["core-shieldctl"], "doctor"),
            (["core-shieldctl", "shield"], "shield"),
            (["core-shieldctl", "monitor"], "--cpus"),
            (["core-shieldctl", "protect", "-1"], '"-1"'),
            (["core-shieldctl", "protect", ""], "empty"),
            (["core-shieldctl", "release", ""], "empty"),
            (["core-shieldctl", "protect", "0", "1x"], '"1x"'),
            (["core-shieldctl", "run", "--cpus", self.cpu], "COMMAND"),
            (["core-shieldctl", "admit", "--cpus", self.cpu], "--container and --vm"),
            (["core-shieldctl", "allow", "firefox"], "process ID"),
            (["core-shieldctl", "rules", "remove", "0"], "rule's number"),
            (["core-shieldctl", "lab", "--cpus", self.cpu, "--duration", "31"], "2 to 30 seconds"),
            (["core-shieldctl", "lab", "--html", "/nonexistent/lab.html"], "/nonexistent/lab.html"),
            (["core-shieldctl", "lab", "--html", "/tmp"], "Is a directory"),
            (["core-shieldctl", "run", "--cpus", self.cpu, "--budget", "longest=5", "true"], "ns, us, ms"),
            (["core-shieldctl", "doctor", "--root", "/nonexistent"], "--capture"),
            (["core-shieldctl", "doctor", "--capture", "/proc"], "not empty"),
            (["core-shieldctl", "hypercalls", "--cpus", self.cpu, "--campaign", __file__], "line 1:"),
            (["core-shieldctl", "hypercalls", "--cpus", self.cpu, "--cpuid", "--log", "all"], "timestamps"),
            ([*watch, "--interruptions"], "--workload PID"),
            ([*watch, "--deadline", "1ms"], "A deadline needs a workload"),
            ([*watch, "--deadline", "0", "true"], "above 0"),
            ([*watch, "--deadline", "5", "true"], "with its unit"),
            ([*watch, "--stacks", "true"], "Add --deadline"),
            ([*watch, "--keep", "5s", "true"], "Add --deadline"),
            ([*watch, "--deadline", "1ms", "--keep", "11min", "true"], "at most 10min"),
            ([*watch, "--workload", "1", "--", "true"], "excludes"),
            ([*watch, "--pipewire", "--deadline", "1ms"], "excludes"),
            (["core-shieldctl", "probe", "--cpus", self.cpu, "--period", "1us"], "10us to 1s"),
            (["core-shieldctl", "probe", "--cpus", self.cpu, "--period", "1ms", "--priority", "100"],
             "1 to 99"),
            ([*watch, "--threshold", "50"], "with its unit"),
            ([*watch, "--duration", "nan"], '"nan"'),
            ([*watch, "--duration", "0"], "above 0"),
            ([*watch, "--workload", "firefox"], "process ID"),
            ([*watch, "--workload", "5000000"], "no process 5000000"),
            (["core-shield", "--cpus", "9000"], '"9000"'),
            (["core-shield", "--colour"], "colour"),
        ):
            with self.subTest(command):
                done = run(*command)
                self.assertEqual((done.returncode, done.stdout), (2, ""))
                self.assertIn(words, done.stderr)

    def test_window_without_a_display(self):
        headless = ["env", "DISPLAY=", "WAYLAND_DISPLAY=", "QT_QPA_PLATFORM=", "core-shield"]
        for options, status in (([], 1), (["--help"], 0), (["--help-all"], 0), (["--colour"], 2)):
            self.assertEqual(run(*headless, *options).returncode, status, options)

    def test_monitor_falls_back_to_proc_with_the_fixed_keys(self):
        done = run("core-shieldctl", "monitor", "--cpus", self.cpu, "--duration", "0.3", "--json")
        self.assertEqual(done.returncode, 0)
        self.assertIn("no system bus", done.stderr)
        result = json.loads(done.stdout)
        cpu, = result["cpus"]
        self.assertEqual((result["source"], result["lost_events"]), ("proc", 0))
        self.assertLessEqual({"cpu", "context_switches", "hard_irqs", "soft_irqs"}, cpu.keys())
        self.assertEqual((cpu["stolen_ns"], cpu["ownership"], cpu["tasks"]), (None, None, []))

    def test_other_commands_fail_plainly(self):
        for command in ("status", "intruders", "release", "rules"):
            done = run("core-shieldctl", command, "--json")
            self.assertEqual((done.returncode, done.stdout), (1, ""))
            self.assertIn("no system bus", done.stderr)


if __name__ == "__main__":
    unittest.main()
