"""Makes the recordings that ship: see docs/internals/testing.md."""

import shutil

from support import GuestCase, ctl, report
from test_lessons import LESSONS

LABEL = "The lab, recorded in an emulated test guest. Interrupts take far longer there than on hardware."


class SampleRecording(GuestCase):
    def test_record_the_lab(self):
        ctl(f'lab --cpus 3 --duration 6 --record /tmp/lab.csrec --label "{LABEL}"')
        shutil.copyfile("/tmp/lab.csrec", "/mnt/out/lab.csrec")

    def test_record_the_lessons(self):
        for lesson in LESSONS:
            label = LABEL.replace("The lab", f"The lesson {lesson}")
            found = report(f'lab --cpus 3 --lesson {lesson} --record /tmp/{lesson} --label "{label}"')
            self.assertTrue(found["as_taught"])
            shutil.copyfile(f"/tmp/{lesson}", f"/mnt/out/{lesson}.csrec")
