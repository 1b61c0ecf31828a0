"""Recordings at the command line, with no helper to reach."""

import csv
import io
import json
import os
import re
import struct
import subprocess
import tempfile
import textwrap
import time
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
LAB = str(ROOT / "tests/recording/version-1.csrec")


def ctl(*arguments):
    return subprocess.run(["core-shieldctl", *arguments], capture_output=True, text=True, timeout=60)


class Recordings(unittest.TestCase):
    def setUp(self):
        self.assertIn("nonexistent", os.environ["DBUS_SYSTEM_BUS_ADDRESS"])
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.file = f"{folder.name}/run.csrec"
        self.watch = ["monitor", "--cpus", str(min(os.sched_getaffinity(0))), "--record", self.file]

    def test_report_gives_what_monitor_gave(self):
        live = json.loads(ctl(*self.watch, "--duration", "1.3", "--label", "\x1b[2Jx", "--json").stdout)
        later = json.loads(ctl("report", self.file, "--json").stdout)
        for key in ("interval_ns", "hard_irqs", "soft_irqs", "context_switches", "ownership"):
            self.assertEqual(later["cpus"][0][key], live["cpus"][0][key])
        self.assertEqual((later["source"], later["recording"]["complete"]), ("proc", True))
        self.assertEqual(later["recording"]["machine"]["kernel"], os.uname().release)
        for command in (["report", self.file], ["compare", self.file, LAB]):
            self.assertIn("  \\x1b[2Jx\n", ctl(*command).stdout)
        rows = list(csv.DictReader(io.StringIO(ctl("report", self.file, "--csv", "-").stdout)))
        self.assertEqual(sum(int(row["hard_irqs"]) for row in rows), live["cpus"][0]["hard_irqs"])
        self.assertEqual({row["stolen_ns"] for row in rows}, {""})

    def test_report_says_how_many_timelines_it_leaves_out(self):
        traced = json.loads(ctl("report", LAB, "--json").stdout)["cpus"][0]["interruptions"]
        more = len(traced["records"]) + traced["unlisted"] - 3
        self.assertIn(f"Shorter timelines that are not shown: {more:,}.", ctl("report", LAB).stdout)

    def test_output_keeps_what_is_there_and_is_as_private_as_the_recording(self):
        ctl(*self.watch, "--duration", "0.3")
        log, trace = Path(self.file + ".log"), Path(self.file + ".json")
        log.write_text("earlier\n")
        with open(log, "a") as output:
            options = ["--csv", "/dev/stdout", "--perfetto", trace]
            subprocess.run(["core-shieldctl", "report", self.file, *options],
                           stdout=output, stderr=subprocess.DEVNULL, check=True)
        self.assertTrue(log.read_text().startswith("earlier\ntime,"))
        self.assertEqual(trace.stat().st_mode & 0o777, 0o600)

    def test_a_killed_recorder_leaves_what_it_had(self):
        with subprocess.Popen(["core-shieldctl", *self.watch, "--duration", "60"], stdout=subprocess.DEVNULL,
                              stderr=subprocess.DEVNULL) as monitor:
            while ctl("report", self.file).returncode != 0 and monitor.poll() is None:
                time.sleep(0.1)
            monitor.kill()
        done = ctl("report", self.file, "--json")
        self.assertIn("cut off", done.stderr)
        self.assertEqual((done.returncode, json.loads(done.stdout)["recording"]["complete"]), (0, False))

    def test_the_lab_before_and_after(self):
        found = json.loads(ctl("compare", f"{LAB}@Unshielded", f"{LAB}@Shielded", "--json").stdout)
        ownership = found["figures"][0]
        self.assertEqual(ownership["id"], "ownership")
        self.assertTrue(ownership["before"] < 0.15 < 0.9 < ownership["after"])
        baseline = json.loads(ctl("report", f"{LAB}@Baseline", "--json").stdout)["cpus"][0]
        self.assertEqual([task["name"] for task in baseline["tasks"] if "lab" in task["name"]],
                         ["lab-spinner"])
        self.assertEqual((found["causes"][0]["label"], found["causes"][0]["after"]), ("lab-cpu", 0))

    def test_a_traces_slices_nest(self):
        """Perfetto drops a slice that overlaps another in part."""
        events = json.loads(ctl("report", LAB, "--perfetto", "-").stdout)["traceEvents"]
        slices = [(round(each["ts"] * 1000), round(each["dur"] * 1000))
                  for each in events if each["ph"] == "X"]
        self.assertGreater(len(slices), 3000)
        ends = []
        for start, length in sorted(slices, key=lambda each: (each[0], -each[1])):
            ends = [end for end in ends if end > start]
            self.assertLessEqual(start + length, min(ends, default=start + length))
            ends.append(start + length)

    def test_other_tools_read_it_as_the_manual_says(self):
        live = json.loads(ctl(*self.watch, "--duration", "2.3", "--json").stdout)
        data = Path(self.file).read_bytes()
        self.assertEqual(struct.unpack_from("<8sI", data), (b"CORESHLD", 2))
        bodies, offset = {}, 12
        while offset < len(data):
            kind, size, *_ = struct.unpack_from("<IIQQQ", data, offset)
            bodies.setdefault(kind, []).append(data[offset + 32:offset + 32 + size])
            offset += 32 + size
        self.assertEqual(sorted(bodies), [1, 2, 3, 4, 5])
        hard_irqs = 0
        for body in bodies[3]:
            text = subprocess.run("zstd -d | protoc --decode Column recording.proto", shell=True, check=True,
                                  input=body, cwd=ROOT / "docs/reference",
                                  capture_output=True).stdout.decode()
            for part in (1, 1, 5, 1, 4):  # samples, their elements, cpus, their elements, hard_irqs
                text = textwrap.dedent(re.findall(r"^parts \{\n(.*?)^\}", text, re.M | re.S)[part - 1])
            hard_irqs += sum(map(int, re.findall(r"numbers: (\d+)", text)))
        self.assertEqual(hard_irqs, live["cpus"][0]["hard_irqs"])

    def test_bad_usage_costs_nothing(self):
        Path(self.file).write_bytes(Path(LAB).read_bytes())
        for command, words in (
            (["report", LAB, "--html", self.file], "would be lost"),
            (["compare", LAB, LAB, "--html", self.file], "would be lost"),
            (["report", LAB, "--csv", "-", "--json"], "standard output"),
            (["report", LAB, "--csv", self.file + "x", "--html", self.file + "x"], "two formats"),
            (["report", f"{LAB}@99-100"], "or a mark: Start, Baseline"),
            (["report", LAB, "--html", "--json"], "a file's name"),
            (["lab", "--html", self.file + "x", "--record", self.file + "x"], "one file"),
            (["lab", "--html", self.file], "would be lost"),
            ([*self.watch[:-1], "-"], "standard output"),
            ([*self.watch[:-1], "/dev/stdout"], "standard output"),
            (["compare", LAB], "AFTER"),
            ([*self.watch[:-1], "/nonexistent/run"], "/nonexistent/run"),
            ([*self.watch[:-2], "--label", "x"], "--record"),
        ):
            with self.subTest(command):
                done = ctl(*command)
                self.assertEqual((done.returncode, done.stdout), (2, ""))
                self.assertIn(words, done.stderr)
        self.assertEqual(Path(self.file).read_bytes(), Path(LAB).read_bytes())


if __name__ == "__main__":
    unittest.main()
