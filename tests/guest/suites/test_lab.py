"""core-shieldctl lab. test_window.py has the same through the window."""

import json
import os
import signal
import subprocess
import time
from pathlib import Path

import kernel
import users
from support import GuestCase, ctl, figure, helper_pid, wait_for


class Lab(GuestCase):
    def start_until(self, step):
        lab = self.start("core-shieldctl lab --cpus 3 --duration 7", stdout=subprocess.PIPE,
                         stderr=subprocess.PIPE, text=True)
        while step not in (line := lab.stderr.readline()):
            self.assertTrue(line, "the lab ended early")
        if step == "Shielded":
            for pid in kernel.lab_loads():  # Or they could delay what the test does until the step is over.
                os.setpriority(os.PRIO_PROCESS, pid, 19)
            wait_for(lambda: [pid for pid in kernel.lab_loads() if "coreshield" in kernel.cgroup_of(pid)],
                     "the spinner to be admitted")
        else:
            wait_for(lambda: len(kernel.lab_loads()) == 10, "the rivals")
        return lab

    def test_one_password_even_over_ssh_and_the_load_runs_on(self):
        alice = users.remote("alice")
        before, began = kernel.snapshot(), time.monotonic()
        terminal = users.Terminal(
            ["sh", "-c", "exec core-shieldctl lab --json --html /tmp/lab.html >/tmp/lab.json"], alice)
        self.assertEqual(terminal.answer("alice\n").finish(), 0, terminal.screen)
        self.assertEqual(terminal.screen.count("Password:"), 1)
        self.assertEqual(kernel.lab_loads(), [])
        self.assertRestored(before)

        findings = json.loads(Path("/tmp/lab.json").read_text())
        self.assertLessonHolds(findings)
        figure(f"in {time.monotonic() - began:.0f} s")
        self.assertNotEqual(findings["cpu"], 0)
        self.assertIn(f"Core Shield lab on CPU {findings['cpu']}", Path("/tmp/lab.html").read_text())
        Path("/mnt/out/lab.html").write_text(Path("/tmp/lab.html").read_text())

    def test_nothing_is_left_however_it_ends(self):
        ctl("status")
        for step, how, status in (("Unshielded", signal.SIGINT, 1), ("Shielded", signal.SIGTERM, 1),
                                  ("Shielded", signal.SIGKILL, -signal.SIGKILL)):
            with self.subTest(step=step, how=how):
                before = kernel.snapshot()
                lab = self.start_until(step)
                lab.send_signal(how)  # To it alone, and not to its loads.
                self.assertEqual(lab.wait(60), status)
                if how == signal.SIGKILL:
                    wait_for(lambda: not kernel.lab_loads() and not kernel.partitions(), "the lease to end")
                    ctl("release")  # Waits for the helper to finish.
                self.assertEqual((kernel.lab_loads(), kernel.partitions()), ([], []))
                self.assertRestored(before)

    def test_spoilt_runs_give_no_figures(self):
        for spoil, words in (
            (lambda: os.kill(kernel.lab_loads()[-1], signal.SIGKILL), "ended from outside"),
            (lambda: ctl("release"), "did not hold"),
            (lambda: os.kill(helper_pid(), signal.SIGKILL), "helper stopped"),
        ):
            with self.subTest(words):
                lab = self.start_until("Shielded")
                time.sleep(1)
                spoil()
                output, errors = lab.communicate(timeout=90)
                self.assertEqual((lab.returncode, output), (1, ""))
                self.assertIn(words, errors)
                self.assertEqual((kernel.lab_loads(), kernel.partitions()), ([], []))

    def test_a_helper_that_hangs_cannot_hold_the_lab(self):
        lab = self.start_until("Shielded")
        helper = helper_pid()
        os.kill(helper, signal.SIGSTOP)
        try:
            lab.send_signal(signal.SIGINT)
            self.assertIn("does not answer", lab.communicate(timeout=90)[1])
        finally:
            os.kill(helper, signal.SIGCONT)
        self.assertEqual((lab.returncode, kernel.lab_loads()), (1, []))
        wait_for(lambda: not kernel.partitions(), "the lease to end")

    def test_refusals_come_before_any_load(self):
        self.assertIn("one CPU", ctl("lab --cpus 2-3", status=2).stderr)
        self.assertNotIn("Step", ctl("lab --cpus 3", users.remote("mallory"), status=3).stderr)
        ctl("protect 3")
        self.assertIn("CPU 3 is protected", ctl("lab --cpus 3", status=1).stderr)
        self.assertEqual(len(kernel.partitions()), 1)
