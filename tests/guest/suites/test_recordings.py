"""Recordings of the real helper's samples."""

import csv
import io
import json
import os
import shutil
import signal
import subprocess
import time
from pathlib import Path

import kernel
import users
from support import GuestCase, Monitor, ctl, fill, report, run, wait_for


class Recordings(GuestCase):
    def test_report_needs_no_privilege_and_gives_what_monitor_gave(self):
        spinner = self.start_spinner()
        monitor = Monitor(self, f"--cpus 2-3 --workload {spinner.pid} --threshold 0 --starts "
                                "--record /tmp/run")
        for name in ("<b>x", "=1+1", "\x1b[2Jx"):
            self.start_named(["guest-load", "pin", "3", name], name)
        time.sleep(2)
        live = monitor.stop()
        shutil.chown("/tmp/run", "mallory")
        mallory = users.remote("mallory")
        later = report("report /tmp/run", mallory)
        for result in (live, later):
            for cpu in result["cpus"]:
                traced = cpu["interruptions"]
                traced["unlisted"] += len(traced["records"])
                traced["records"] = [record["length_ns"] for record in traced["records"][:4]]
                for rows in (cpu["tasks"], cpu["hard_irq_sources"], cpu["soft_irq_sources"],
                             traced["causes"]):
                    rows.sort(key=json.dumps)
        self.assertEqual((later["cpus"], later["starts"]), (live["cpus"], live["starts"]))
        hog, = [each for each in later["cpus"][1]["interruptions"]["causes"]
                if each["cause"]["name"] == "=1+1"]
        self.assertEqual(hog["remedy"], "protect")

        text, page, table, trace = (ctl(f"report /tmp/run {option}", mallory).stdout
                                    for option in ("", "--html -", "--csv -", "--perfetto -"))
        self.assertNotIn("\x1b", text + page + table + trace)
        self.assertIn("\\x1b[2Jx", text)
        self.assertTrue("<b>" not in page and "&#60;b&#62;x" in page)
        cells = {cell for row in csv.reader(io.StringIO(table)) for cell in row}
        self.assertTrue("=1+1" not in cells and cells & {"'=1+1", "<b>x", "\\x1b[2Jx"})
        self.assertLessEqual({"<b>x", "=1+1"}, {event["name"] for event in json.loads(trace)["traceEvents"]})

    def test_full_disk(self):
        self.small_disk("/tmp/small")
        spinner = self.start_spinner(2)
        done = ctl(f"monitor --cpus 2 --workload {spinner.pid} --threshold 0 --record /tmp/small/run",
                   status=1)
        self.assertIn("No space left on device. The recording ends here", done.stderr)
        self.assertIn("Ownership", done.stdout)
        later = ctl("report /tmp/small/run")
        self.assertTrue("cut off" in later.stderr and "Ownership" in later.stdout)

    def test_failed_attempts_cost_no_earlier_recording(self):
        folder = self.small_disk("/tmp/smaller")
        record = f"monitor --cpus 2 --duration 0.3 --record {folder}/a.csrec"
        for _ in range(2):
            ctl(record)
        before = {file: file.read_bytes() for file in folder.iterdir()}
        filler = fill(folder)
        for _ in range(2):
            self.assertIn("Nothing of this recording is kept", ctl(record, status=1).stderr)
        filler.unlink()
        self.assertEqual({file: file.read_bytes() for file in folder.iterdir()}, before)

    def test_run_outlives_its_reader(self):
        script = ("core-shieldctl run --cpus 3 --budget longest=10s -- yes 2>&1 | head -1 >/dev/null; "
                  "echo ${PIPESTATUS[0]}")
        self.assertEqual(run(["bash", "-c", f"trap '' PIPE; {script}"]).stdout, "1\n")  # That of yes.
        self.assertEqual(run(["bash", "-c", script]).stdout, "141\n")

    def test_cancelled_lab(self):
        lab = self.start("core-shieldctl lab --cpus 3 --duration 30 --record /tmp/cancelled.csrec",
                         stderr=subprocess.PIPE, text=True)
        wait_for(Path("/tmp/cancelled.csrec").exists, "the first second")
        os.killpg(lab.pid, signal.SIGHUP)
        self.assertRegex(lab.communicate()[1], "Recorded .*\n.*The lab was cancelled")
        self.assertTrue(report("report /tmp/cancelled.csrec")["recording"]["complete"])

    def test_lab(self):
        ctl("lab --cpus 3 --duration 3 --record /tmp/lab.csrec")
        wait_for(lambda: not kernel.partitions(), "the lease to end")
        found = report("report /tmp/lab.csrec")
        self.assertEqual([mark["text"] for mark in found["recording"]["marks"]],
                         ["Baseline", "Rivals start", "Unshielded", "Protecting", "Protected", "Shielded"])
        self.assertTrue(found["recording"]["complete"] and found["recording"]["machine"]["is_virtual"])
        self.assertIn("lab-intruder", [row["name"] for row in found["intruders"]])
