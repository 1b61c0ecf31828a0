"""Runs tst_main_job's cases as alice, each in a process of its own so that none inherits a password."""

import os
import shutil
import signal
import subprocess
from pathlib import Path

import kernel
import users
from support import GuestCase, helper_pid


class Window(GuestCase):
    def qt_test(self, case, user):
        environment = {**os.environ, "QT_QPA_PLATFORM": "offscreen", "XDG_RUNTIME_DIR": "/tmp"}
        test = self.start(["tst_main_job", case], user, env=environment, text=True,
                          stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        output = ""
        for line in test.stdout:
            output += line
            if "Ready for the helper to be killed" in line:
                os.kill(helper_pid(), signal.SIGKILL)
            if "Ready for the partition to be broken" in line:
                (kernel.CGROUPS / kernel.partitions()[0] / "cpuset.cpus.partition").write_text("member")
        for picture in Path("/tmp").glob("window-*.png"):
            shutil.copyfile(picture, Path("/mnt/out") / picture.name)
        self.assertEqual(test.wait(), 0, output)
        self.assertIn(f"PASS   : MainJob::{case}()", output)

    def test_protects_with_one_click_and_one_password(self):
        self.qt_test("protectsWithOneClickAndOnePassword", users.local("alice"))

    def test_remote_session_charts_proc_until_unlocked(self):
        self.qt_test("remoteSessionChartsProcUntilUnlocked", users.remote("alice"))

    def test_asks_whom_to_keep_and_allows_an_intruder(self):
        self.add_pinned_service()
        self.allow("alice", "protect")
        self.qt_test("asksWhomToKeepAndAllowsAnIntruder", users.local("alice"))

    def test_reconnects_when_the_helper_restarts(self):
        self.qt_test("reconnectsWhenTheHelperRestarts", users.local("alice"))
