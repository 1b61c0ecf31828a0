"""`bench` with no helper to reach: it runs and times commands, and protects nothing."""

import json
import os
import re
import signal
import subprocess
import tempfile
import time
import unittest
from pathlib import Path

BENCH = ["core-shieldctl", "bench", "--no-protect", "--cpus", str(max(os.sched_getaffinity(0)))]


def is_alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


class Bench(unittest.TestCase):
    def setUp(self):
        self.assertIn("nonexistent", os.environ["DBUS_SYSTEM_BUS_ADDRESS"])
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.addCleanup(os.chdir, os.getcwd())
        os.chdir(folder.name)

    def bench(self, *arguments, status=0):
        done = subprocess.run([*BENCH, *arguments], capture_output=True, text=True, timeout=120)
        self.assertEqual(done.returncode, status, done.stderr)
        return done

    def wait_for(self, condition):
        limit = time.monotonic() + 60
        while not condition():
            self.assertLess(time.monotonic(), limit)
            time.sleep(0.02)

    def test_commands_alternate_on_their_cpu_after_their_preparation(self):
        self.bench("-s", "printf '<' >log", "-c", "printf '>' >>log",
                   "-w", "1", "-r", "3", "-p", "printf 1 >>log", "-p", "printf 2 >>log", "printf a >>log",
                   "printf b >>log; grep Cpus_allowed_list /proc/self/status >mask")
        self.assertEqual(Path("log").read_text(), "<" "1a2b" "1a2b" "2b1a" "1a2b" ">")
        self.assertEqual(Path("mask").read_text().split()[1], BENCH[-1])

    def test_command_in_brackets_is_run_as_typed(self):
        results = json.loads(self.bench("--json", "-r", "1", "-n", "[x,y]", "true", "[ a,b = a,b ]").stdout)
        self.assertEqual([each["command"] for each in results["results"]], ["[x,y]", "[ a,b = a,b ]"])

    def test_exports_have_the_shape_of_hyperfines_own(self):
        def exports(program):
            files = {kind: f"{program[0]}.{kind}" for kind in ("json", "csv", "markdown")}
            subprocess.run([*program, "--runs", "3", "--shell", "none", "-n", "nap", "sleep 0.02",
                            "sleep 0.3",
                            *(f"--export-{kind}={file}" for kind, file in files.items())],
                           check=True, capture_output=True)
            document, table, markdown = (Path(file).read_text() for file in files.values())
            figures = r"(?<=[, ])[\d.e-]+(?=[, \n])"
            return json.loads(document)["results"], re.sub(figures, "N", table),
            re.sub(figures, "N", markdown)

        ours, theirs = exports(BENCH), exports(["hyperfine"])
        self.assertEqual(ours[1:], theirs[1:])
        for own, other in zip(ours[0], theirs[0], strict=True):
            other.pop("memory_usage_byte", None)
            self.assertEqual({key: type(own[key]) for key in other}, {key: type(other[key]) for key in other})
            self.assertEqual((own["command"], own["exit_codes"]), (other["command"], other["exit_codes"]))
            self.assertEqual(own["times"], [run["wall_ns"] / 1e9 for run in own["runs"]])
        self.assertGreaterEqual(ours[0][1]["min"], 0.3)

    def test_without_a_helper_nothing_is_called_undisturbed(self):
        self.assertNotIn("No run was disturbed", self.bench("-r", "2", "true").stdout)
        document = json.loads(self.bench("-r", "2", "--json", "--show-output", "echo noise").stdout)
        self.assertEqual({(run["stolen_ns"], run["disturbed"]) for run in document["results"][0]["runs"]},
                         {(None, None)})
        self.assertIn("Stolen time was not measured", document["caveats"][0])

    def test_failure_is_named_and_keeps_the_runs_before_it(self):
        third = "echo >>log; test $(wc -l <log) -lt 3"
        self.assertIn("failed with status 1", self.bench("--export-json", "a", third, status=1).stderr)
        saved = json.loads(Path("a").read_text())
        self.assertEqual((len(saved["results"][0]["times"]), "status 1" in saved["failure"]), (2, True))
        for arguments, words in ((["kill -SEGV $$"], "killed by SIGSEGV"),
                                 (["no-such-thing"], "was not found"),
                                 (["-i", "kill -STOP $$"], "was stopped"), (["-N", "/"], "Cannot run /"),
                                 (["-i", "-p", "exit 2", "true"], "untimed command 'exit 2' failed"),
                                 (["-S", "false", "true"], "The shell 'false' failed")):
            self.assertIn(words, self.bench(*arguments, status=1).stderr)
        self.assertIn("failed in 2 of 2 runs", self.bench("-i", "-r", "2", "exit 3").stdout)

    def test_hang_is_ended_with_all_its_processes(self):
        hang = "trap '' TERM; setsid sleep 600 & echo $! $$ >pids; wait"
        self.assertIn("reached the time-out of 1.00 s", self.bench("--timeout", "1s", hang, status=1).stderr)
        self.assertFalse(any(map(is_alive, Path("pids").read_text().split())))

    def test_no_signal_leaves_anything_running(self):
        for each in (signal.SIGINT, signal.SIGTERM, signal.SIGKILL):
            pids = Path(f"pids{each.value}")
            with subprocess.Popen([*BENCH, f"sleep 600 & echo $! $$ $PPID >{pids}; wait"], text=True,
                                  stderr=subprocess.PIPE) as process:
                self.wait_for(lambda: pids.exists() and pids.read_text())
                process.send_signal(each)
                self.assertEqual("into a run of 'sleep 600" in process.stderr.read(), each != signal.SIGKILL)
            self.wait_for(lambda: not any(map(is_alive, pids.read_text().split())))

    def test_flood_and_input_go_nowhere(self):
        done = self.bench("-r", "2", "cat; yes | head -c 50M; yes | head -c 50M >&2")
        self.assertLess(len(done.stdout + done.stderr), 2000)

    def test_children_that_are_left_are_killed_and_told_of(self):
        done = self.bench("-r", "3", "setsid sleep 600 & echo $! >>pids")
        self.assertIn("It left processes running in 3 of 3 runs", done.stdout)
        self.assertEqual(list(map(is_alive, Path("pids").read_text().split())), [False] * 3)

    def test_bad_usage_is_refused_before_any_run(self):
        Path("notes").write_text("mine")
        for arguments, words in ((["-r", "0"], "--runs takes"), (["-r", "100001"], "at most 100,000"),
                                 (["-w", "x"], "--warmup takes"), (["-n", "a", "-n", "b"], "more names"),
                                 (["-p", "a", "-p", "b"], "once for each"), ([" "], "is empty"),
                                 (["--against-unprotected"], "cannot go with"),
                                 (["-N", "echo 'a"], "not closed"), (["-S", "no-such-shell"], "no program"),
                                 (["--export-csv", "notes"], "notes"),
                                 (["--export-csv", "a", "--export-json", "./a"], "its own file")):
            self.assertIn(words, self.bench("touch ran", *arguments, status=2).stderr)
        self.assertIn("in quotes", self.bench("--", "touch", "-c", status=2).stderr)
        self.assertEqual(os.listdir(), ["notes"])

    def test_earlier_results_are_kept(self):
        for name in "ab":
            self.bench("-r", "1", "-n", name, "--export-csv", "out", "true")
        self.assertEqual([Path(file).read_text().splitlines()[1][0] for file in ("out.old", "out")],
                         ["a", "b"])


if __name__ == "__main__":
    unittest.main()
