"""Pictures of every page, for tests/run.sh --screenshots. It needs the workstation profile."""

import shutil
import subprocess
from pathlib import Path

import users
from support import GuestCase
from test_window import ENVIRONMENT


class Screenshots(GuestCase):
    def test_every_page(self):
        for cpu in (4, 5):
            Path(f"/sys/devices/system/cpu/cpu{cpu}/online").write_text("0")
        self.allow("alice", "protect", "change-rules")
        patient = ENVIRONMENT | {"QTEST_FUNCTION_TIMEOUT": "2400000"}  # One function takes them all.
        program = self.start("screenshots", users.local("alice"), env=patient, text=True,
                             stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        output = program.communicate()[0]
        shutil.copytree("/tmp/screenshots", "/mnt/out/screenshots", copy_function=shutil.copyfile)
        self.assertEqual(program.returncode, 0, output)
