"""Runs tst_main_job's cases as alice, each in a process of its own so that none inherits a password."""

import json
import os
import shutil
import signal
import subprocess
import unittest
from pathlib import Path

import kernel
import users
from support import GuestCase, ctl, helper_pid, remove_saved_rules, run, wait_for

ENVIRONMENT = {**os.environ, "QT_QPA_PLATFORM": "offscreen", "XDG_RUNTIME_DIR": "/tmp",
               "QTEST_FUNCTION_TIMEOUT": "900000", "QTEST_DISABLE_STACK_DUMP": "1"}
CPU_3 = Path("/sys/devices/system/cpu/cpu3/online")


class WindowCase(GuestCase):
    def qt_test(self, case, user, status=0):
        test = self.start(["tst_main_job", case], user, env=ENVIRONMENT, text=True,
                          stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        output = ""
        for line in test.stdout:
            output += line
            if "Ready for the helper to be stopped" in line:
                os.kill(helper_pid(), signal.SIGSTOP)
            if "Ready for the helper to be killed" in line:
                os.kill(helper_pid(), signal.SIGKILL)
            if "Ready for the partition to be broken" in line:
                run(f"systemctl stop {kernel.partitions()[0]}")
            if "Ready for CPU 3 to go offline" in line:
                self.addCleanup(CPU_3.write_text, "1")
                CPU_3.write_text("0")
            if "Ready for the password to be forgotten" in line:
                run("systemctl restart polkit")
            if "Ready to be killed" in line:
                test.kill()  # The window alone, and not its children.
        for kept in Path("/tmp").glob("window-*"):
            shutil.copyfile(kept, Path("/mnt/out") / kept.name)
        self.assertEqual(test.wait(), status, output)
        self.assertNotIn("FAIL!", output)
        self.assertIn(f"PASS   : MainJob::{case}()" if status == 0 else "Ready to be killed", output)


class Window(WindowCase):
    def test_protects_with_one_click_and_one_password(self):
        self.qt_test("protectsWithOneClickAndOnePassword", users.local("alice"))

    def test_new_user_needs_two_clicks_and_one_password(self):
        self.qt_test("newUserNeedsTwoClicksAndOnePassword", users.local("alice"))

    def test_traces_applies_the_advice_and_replays(self):
        self.qt_test("tracesAppliesTheAdviceAndReplays", users.local("alice"))

    def test_hidden_window_loses_no_sample(self):
        self.qt_test("hiddenWindowTakesBatchesAndLosesNoSample", users.local("alice"))

    def test_explains_misses(self):
        self.qt_test("explainsMisses", users.local("alice"))

    def test_benchmarks_and_shows_output(self):
        self.qt_test("benchmarksAndShowsOutput", users.local("alice"))

    def test_three_clicks_protect_and_two_prove_it(self):
        """They share the boot CPU, which is never recommended. A pinned service would ask for a decision."""
        self.start_named("taskset -c 0 guest-loop rival", "rival")
        self.start("taskset -c 0 guest-load work 999999", users.local("alice"))
        self.qt_test("threeClicksProtectAndTwoProveIt", users.local("alice"))

    def test_lesson(self):
        self.qt_test("runsALesson", users.local("alice"))

    def test_late_password_undoes_no_later_choice(self):
        self.qt_test("aLatePasswordUndoesNoLaterChoice", users.local("alice"))

    def test_lab(self):
        self.qt_test("runsTheLab", users.local("alice"))
        self.assertLessonHolds(json.loads(Path("/tmp/window-lab.json").read_text()))

    def test_lab_cancelled_at_the_password(self):
        self.qt_test("cancelsTheLabAtThePassword", users.local("alice"))

    def test_lab_cancelled_and_killed(self):
        self.allow("alice", "protect")
        alice = users.local("alice")
        before = kernel.snapshot()
        self.qt_test("labIsCancelledAndThenKilled", alice, -signal.SIGKILL)
        wait_for(lambda: not kernel.lab_loads() and not kernel.partitions(), "the lab to be gone")
        ctl("release")  # Waits for the helper to finish.
        self.assertRestored(before)

    def test_picks_a_thread_and_edits_rules_by_keyboard(self):
        self.allow("alice", "protect", "change-rules")
        self.addCleanup(remove_saved_rules)
        self.qt_test("picksAThreadAndEditsRulesByKeyboard", users.local("alice"))

    def test_puts_a_service_resizes_and_withdraws(self):
        self.allow("alice", "protect", "change-rules")
        self.addCleanup(remove_saved_rules)
        self.start_service("desk", "User=alice\nExecStart=sh -c 'guest-load wake & exec guest-load pair'\n"
                                   "Environment=PATH=/opt/guest/bin")
        runner = self.start("core-shieldctl run --cpus 3 -- sleep 600", users.local("alice"))
        wait_for(lambda: "sleep" in ctl("status").stdout or runner.poll(), "the lease")
        self.qt_test("putsAServiceResizesAndWithdraws", users.local("alice"))

    def test_remote_session_charts_proc_until_unlocked(self):
        self.qt_test("remoteSessionChartsProcUntilUnlocked", users.remote("alice"))

    def test_asks_whom_to_keep_and_allows_an_intruder(self):
        self.add_pinned_service()
        self.allow("alice", "protect")
        self.qt_test("asksWhomToKeepAndAllowsAnIntruder", users.local("alice"))

    @unittest.skipUnless(kernel.SMT, "needs the hardware profile")
    def test_explains_a_busy_sibling_and_takes_it_offline(self):
        self.allow("alice", "protect")
        self.qt_test("explainsABusySiblingAndTakesItOffline", users.local("alice"))

    def test_survives_a_helper_restart_and_a_cpu_going_offline(self):
        self.qt_test("reconnectsWhenTheHelperRestarts", users.local("alice"))
