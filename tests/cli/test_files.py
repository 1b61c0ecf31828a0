"""No file that the programs write costs another, and each ends whole however the program does."""

import json
import os
import pty
import shutil
import signal
import struct
import subprocess
import sys
import tempfile
import time
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
sys.path.append(str(ROOT / "tests"))

from write_faults import draft_of, each_fault  # noqa: E402

LAB = str(ROOT / "tests/recording/version-1.csrec")
CPU = str(min(os.sched_getaffinity(0)))
MONITOR = ["core-shieldctl", "monitor", "--cpus", CPU]


def ignoring(number):
    return lambda: signal.signal(number, signal.SIG_IGN)


def files_of(file):
    """The window's threads write to each other all the time, so only these calls count."""
    return [file, draft_of(file), Path(f"{file}.old")]


class InAFolder(unittest.TestCase):
    def setUp(self):
        self.assertIn("nonexistent", os.environ["DBUS_SYSTEM_BUS_ADDRESS"])
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.folder = Path(scratch.name, "files")
        self.folder.mkdir()
        os.chdir(self.folder)
        os.umask(0o022)

    def run_it(self, *words, status=0, **options):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
        done = subprocess.run(words, text=True, timeout=60, **options)
        self.assertTrue(status is None or done.returncode == status, done)
        return done

    def ctl(self, *words, **options):
        return self.run_it("core-shieldctl", *words, **options)

    def record(self, file, label="", status=0):
        return self.run_it(*MONITOR, "--duration", "0.1", "--record", file, "--label", label, status=status)

    def about(self, file):
        return json.loads(self.ctl("report", file, "--json").stdout)["recording"]

    def start(self, *words, **options):
        options = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, **options}
        process = self.enterContext(subprocess.Popen(words, text=True, **options))
        self.addCleanup(process.kill)
        return process

    def wait_until_it_opens(self, file, seconds=0):
        deadline = time.monotonic() + 60
        while self.ctl("report", file, status=None).returncode or self.about(file)["to_seconds"] < seconds:
            self.assertLess(time.monotonic(), deadline)
            time.sleep(0.1)

    def contents(self):
        return {str(file): file.read_bytes() for file in Path().rglob("*") if file.is_file()}


class EarlierFiles(InAFolder):
    def test_every_recording_to_one_name_is_kept(self):
        told = [self.record("a.csrec", label).stderr for label in "1234"]
        self.assertEqual({file: self.about(file)["label"] for file in os.listdir()},
                         {"a.csrec": "4", "a.csrec.old": "3", "a.csrec.old.2": "2", "a.csrec.old.1": "1"})
        self.assertIn("The earlier a.csrec is now a.csrec.old. "
                      "The earlier a.csrec.old is now a.csrec.old.2.", told[3])

    def test_numbers_keep_their_order_and_a_long_name_works(self):
        name = "y" * 220
        for label in "12345":
            self.record(name, label)
            if label == "4":
                os.unlink(f"{name}.old.1")
        self.assertEqual([self.about(f"{name}.old.{number}")["label"] for number in (2, 3)], ["2", "3"])

    def test_an_access_control_list_opens_no_report_to_the_group(self):
        self.record("shared")
        entries = ((1, 6, -1), (2, 4, 1234), (4, 0, -1), (16, 4, -1), (32, 0, -1))  # As setfacl -m u:1234:r.
        os.setxattr("shared", "system.posix_acl_access",
                    struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *entry) for entry in entries))
        self.ctl("report", "shared", "--html", "page")
        self.assertEqual([os.stat(file).st_mode & 0o777 for file in ("shared", "page")], [0o640, 0o600])

    def test_a_report_goes_into_an_unnamed_pipe(self):
        self.assertEqual(self.ctl("report", LAB, "--csv", "/dev/stdout").stdout,
                         self.ctl("report", LAB, "--csv", "-").stdout)
        self.ctl("report", LAB, "--csv", "/dev/stdout", "--html", "-", status=2)

    def test_a_screenshot_that_is_stopped_early_is_not_saved(self):
        window = self.start("core-shield", "--cpus", CPU, "--screenshot", "s.png", "--duration", "600")
        status = Path(f"/proc/{window.pid}/status")
        while not int(status.read_text().split("SigCgt:")[1].split()[0], 16) >> (signal.SIGTERM - 1) & 1:
            self.assertIsNone(window.poll())
        window.terminate()
        self.assertIn("none was saved", window.communicate()[1])
        self.assertEqual((window.returncode, os.listdir()), (1, []))

    def test_a_link_stays_one(self):
        os.symlink("real.csrec", "link")
        for label in "12":
            self.record("link", label)
        self.assertEqual([self.about(file)["label"] for file in ("real.csrec.old", "real.csrec")], ["1", "2"])
        self.assertEqual(os.readlink("link"), "real.csrec")

    def test_a_recording_in_progress_is_refused(self):
        first = self.start(*MONITOR, "--record", "m.csrec", "--label", "long")
        while "Watching" not in first.stderr.readline():
            self.assertIsNone(first.poll())
        os.symlink("m.csrec", "alias")
        for _ in ("before it has its name", "after"):
            for name in ("m.csrec", "alias"):
                self.assertIn("m.csrec is in use", self.record(name, status=1).stderr)
            self.assertIn("in use", self.ctl("report", LAB, "--csv", "m.csrec", status=1).stderr)
            self.wait_until_it_opens("m.csrec")
        first.send_signal(signal.SIGINT)
        self.assertEqual(first.wait(), 0)
        self.assertEqual((self.about("m.csrec")["label"], sorted(os.listdir())),
                         ("long", ["alias", "m.csrec"]))

    def test_recordings_that_start_together_are_kept_or_refused(self):
        rivals = [self.start(*MONITOR, "--duration", "0.1", "--record", "a", "--label", str(number))
                  for number in range(12)]
        kept = [str(number) for number, rival in enumerate(rivals) if rival.wait() == 0]
        self.assertTrue(kept)
        self.assertCountEqual([self.about(file)["label"] for file in os.listdir()], kept)

    def test_a_recording_that_is_moved_or_removed_says_so(self):
        for change, status, words in ((lambda: os.rename("m", "moved"), 0, f"in {self.folder}/moved."),
                                      (lambda: os.unlink("m"), 1,
                                       "or replaced m. The recording ends here. A copy")):
            monitor = self.start(*MONITOR, "--record", "m")
            self.wait_until_it_opens("m")
            change()
            monitor.send_signal(signal.SIGINT)
            self.assertIn(words, monitor.communicate()[1])
            self.assertEqual(monitor.returncode, status)

    def test_unrelated_files_are_refused(self):
        Path("notes.txt").write_text("my thesis")
        self.ctl("report", LAB, "--csv", "table", "--html", "page")
        before = self.contents()
        for words in (*(["report", LAB, form, "notes.txt"] for form in ("--csv", "--html", "--perfetto")),
                      ["report", LAB, "--html", "new", "--perfetto", "table"],
                      ["compare", LAB, LAB, "--html", "notes.txt"], ["lab", "--html", "page"],
                      ["hypercalls", "--cpus", CPU, "--cpuid", "--csv", "table"]):
            self.assertIn("would be lost", self.ctl(*words, status=2).stderr)
        self.run_it("core-shield", LAB, "--screenshot", "notes.txt", status=2)
        self.assertEqual(self.contents(), before)

    def test_an_earlier_report_is_replaced_with_a_word_and_leaks_nothing(self):
        self.record("private.csrec")
        for form, words in (("--html", ["report"]), ("--csv", ["report"]), ("--perfetto", ["report"]),
                            ("--html", ["compare", LAB])):
            for earlier in ("a report", "an empty file"):
                Path("out").write_text(self.ctl("report", LAB, form, "-").stdout * (earlier == "a report"))
                os.chmod("out", 0o644)
                done = self.ctl(*words, "private.csrec", form, "out")
                self.assertEqual("The earlier out was replaced" in done.stderr, earlier == "a report")
                self.assertEqual(os.stat("out").st_mode & 0o777, 0o600)
        self.run_it("core-shield", "private.csrec", "--screenshot", "picture")
        self.assertEqual(os.stat("picture").st_mode & 0o777, 0o600)

    def test_a_report_is_for_its_recordings_group_and_no_other(self):
        groups = {12345} if os.geteuid() == 0 else set(os.getgroups()) - {os.getegid()}
        if not groups:
            self.skipTest("this user has only one group")
        shutil.copy(LAB, "shared.csrec")
        os.chown("shared.csrec", -1, min(groups))
        os.chmod("shared.csrec", 0o640)
        self.ctl("report", "shared.csrec", "--html", "page")
        self.assertEqual((os.stat("page").st_mode & 0o777, os.stat("page").st_gid), (0o640, min(groups)))


class Faults(InAFolder):
    """The helper's files, and the lab's, have the same test in the guest."""

    def test_each_write_sync_and_rename_fails_in_turn(self):
        short = f"{LAB}@0-1"
        commands = [
            [*MONITOR, "--json", "--duration", "1.1", "--record", "run.csrec"],
            ["core-shieldctl", "report", short, "--html", "page", "--csv", "table", "--perfetto", "trace"],
            ["core-shieldctl", "compare", short, short, "--html", "page"],
            ["core-shield", LAB, "--duration", "0.01", "--screenshot", f"{self.folder}/picture"],
            ["core-shieldctl", "bench", "--no-protect", "--cpus", CPU, "-Nr1", "--export-csv", "runs",
             "true"],
            ["core-shieldctl", "doctor", "--root", "../machine", "--capture", "capture"],
        ]
        if os.uname().machine == "x86_64":
            commands.append(["core-shieldctl", "hypercalls", "--cpus", CPU, "--cpuid", "--csv", "calls"])
        for name in ("online", "possible"):
            Path("../machine/sys/devices/system/cpu").mkdir(parents=True, exist_ok=True)
            Path("../machine/sys/devices/system/cpu", name).write_text("0-1\n")
        for command in commands:
            with self.subTest(command):
                self.assertGreaterEqual(self.count_failures(command), 2)

    def count_failures(self, command):
        failures = []
        only = files_of(Path(command[-1])) if command[0] == "core-shield" else []

        def attempt(fault):
            shutil.rmtree("capture", ignore_errors=True)
            before = self.contents()
            done = self.run_it(*fault.strace(*only), *command, status=None)
            after = self.contents()
            failed = [hit for hit in fault.hits() if str(self.folder) in hit or "rename" in hit]
            story = (fault, fault.hits(), done.stderr)
            if failed:
                failures.append(fault)
                self.assertNotEqual(done.returncode, 0, story)
            self.assertFalse([name for name in after if name.endswith(".part")], story)
            for name, content in before.items():  # The reports come out the same each time.
                self.assertIn(content, after.values(), (name, story))
                if failed and after.get(name) != content:
                    self.assertIn(f"{name} is now", done.stderr)
            for name in after:
                if ".csrec" in name and after[name] not in before.values():
                    self.ctl("report", name)

        for _ in range(2):
            shutil.rmtree("capture", ignore_errors=True)
            self.run_it(*command)
        each_fault(self.folder.parent / "strace.log", attempt)
        print(f"\n    {Path(command[0]).name} {command[-2]}: {len(failures)} faults", end=" ", flush=True)
        return len(failures)

    def test_the_windows_settings(self):
        settings = self.folder / "core-shield/window.ini"
        settings.parent.mkdir()
        failures = []

        def saves(*launcher):
            settings.write_text("[General]\nversion=1\nmine=kept\n")
            window = self.start(*launcher, "core-shield", "--cpus", CPU,
                                env={**os.environ, "XDG_CONFIG_HOME": str(self.folder)})
            while "core-shield" not in Path(f"/proc/{window.pid}/comm").read_text() or not catches(window):
                time.sleep(0.05)
            window.terminate()
            window.communicate()
            self.assertIn("mine=kept", settings.read_text())
            self.assertEqual(window.returncode == 0, "page=" in settings.read_text(), launcher)
            return window.returncode == 0

        def attempt(fault):
            self.assertEqual(saves(*fault.strace(*files_of(settings)), "-D"), not fault.hits())
            failures.extend(fault.hits()[:1])

        each_fault(self.folder.parent / "strace.log", attempt)
        self.assertEqual(len(failures), 3)
        self.assertFalse(saves("prlimit", "--fsize=100"))


def catches(process):
    """Whether it has a handler for SIGHUP."""
    status = Path(f"/proc/{process.pid}/status").read_text()
    return int(status.split("SigCgt:")[1].split()[0], 16) & 1


class Endings(InAFolder):
    def test_output_that_is_lost_is_a_failure(self):
        self.record("a")
        for words in (["compare", LAB, LAB], ["compare", "a", "a", "--json"], ["report", "a"], ["vms"],
                      ["report", "a", "--csv", "-"], ["doctor"], ["--help"], ["--version"], MONITOR[1:]):
            with self.subTest(words), open("/dev/full", "w") as full:
                self.assertIn("No space left", self.ctl(*words, stdout=full, status=1).stderr)
        for program in ("core-shield", "core-shield-helper"):
            with self.subTest(program), open("/dev/full", "w") as full:
                self.run_it(program, "--version", stdout=full, status=1)

    def test_messages_that_are_lost_are_not(self):
        with open("/dev/full", "w") as full:
            self.run_it(*MONITOR, "--duration", "0.1", "--record", "a", stderr=full)
            self.ctl("report", "missing", stderr=full, status=1)
        self.assertTrue(self.about("a")["complete"])

    def test_a_recording_outlasts_its_output(self):
        record = [*MONITOR, "--duration", "2.1", "--record"]
        with open("/dev/full", "w") as full:
            self.run_it(*record, "full", stdout=full, status=1)
        self.run_it(*record, "closed", preexec_fn=lambda: os.closerange(0, 3), status=1)
        for about in map(self.about, ("full", "closed")):
            self.assertTrue(about["complete"] and about["to_seconds"] > 2, about)

    def test_monitor_ends_when_its_reader_leaves(self):
        for prepare, status in ((None, -signal.SIGPIPE), (ignoring(signal.SIGPIPE), 1)):
            monitor = self.start(*MONITOR, "--record", f"run{status}", stdout=subprocess.PIPE,
                                 stderr=subprocess.STDOUT, preexec_fn=prepare)
            while "1s" not in monitor.stdout.readline():
                self.assertIsNone(monitor.poll())
            monitor.stdout.close()
            self.assertEqual(monitor.wait(30), status)
            self.assertTrue(self.about(f"run{status}")["complete"])

    def test_closing_the_terminal_is_as_ctrl_c(self):
        terminal, inside = pty.openpty()
        monitor = self.start("setsid", "--ctty", *MONITOR, "--record", "a",
                             stdin=inside, stdout=inside, stderr=inside)
        os.close(inside)
        self.wait_until_it_opens("a")
        os.close(terminal)
        self.assertGreaterEqual(monitor.wait(30), 0)
        self.assertTrue(self.about("a")["complete"])

    def test_under_nohup_it_goes_on(self):
        monitor = self.start(*MONITOR, "--record", "a", preexec_fn=ignoring(signal.SIGHUP))
        self.wait_until_it_opens("a")
        monitor.send_signal(signal.SIGHUP)
        self.wait_until_it_opens("a", self.about("a")["to_seconds"] + 1.5)
        self.assertIsNone(monitor.poll())


if __name__ == "__main__":
    unittest.main()
