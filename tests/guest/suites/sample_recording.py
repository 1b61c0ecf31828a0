"""Makes the recording that ships: see docs/internals/testing.md."""

import shutil

from support import GuestCase, ctl

LABEL = "The lab, recorded in an emulated test guest. Interrupts take far longer there than on hardware."


class SampleRecording(GuestCase):
    def test_record_the_lab(self):
        ctl(f'lab --cpus 3 --duration 6 --record /tmp/lab.csrec --label "{LABEL}"')
        shutil.copyfile("/tmp/lab.csrec", "/mnt/out/lab.csrec")
