"""Only a frozen emulator gets another try. Shell scripts stand in for it."""

import subprocess
import tempfile
import unittest
from pathlib import Path

from . import verdict, watchdog


def boot(script, timeout=60, silence=1):
    """Whether it finished, and how many boots that took."""
    with tempfile.TemporaryDirectory() as folder:
        command = ["sh", "-c", f"cd {folder}; echo >>boots; {script}"]
        finished = watchdog.finishes(command, timeout, Path(folder, "pulse"),
                                     lambda: verdict.kernel_complained(Path(folder)), silence)
        return finished, len(Path(folder, "boots").read_text())


class Watchdog(unittest.TestCase):
    def test_a_freeze_is_tried_again(self):
        self.assertEqual(boot("[ -e once ] || { true >once; exec sleep 60; }"), (True, 2))

    def test_a_freeze_after_an_oops_is_not(self):
        self.assertEqual(boot("echo Oops >kernel.log; exec sleep 60"), (False, 1))

    def test_freezing_every_time_fails(self):
        self.assertEqual(boot("exec sleep 60"), (False, watchdog.BOOTS))

    def test_a_hang_with_a_pulse_fails_without_another_try(self):
        self.assertEqual(boot("while sleep 0.1; do true >pulse; done", timeout=4, silence=3), (False, 1))

    def test_an_emulator_that_fails_is_an_error(self):
        self.assertRaises(subprocess.CalledProcessError, boot, "exit 1", silence=60)
