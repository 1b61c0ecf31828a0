"""PipeWire and rtkit, under a user's own service manager. It needs the testing profile."""

import os

import kernel
import users
from support import GuestCase, ctl, holders, on, run, wait_for

USER = "systemctl --user --machine alice@"
RTKIT = ["org.freedesktop.RealtimeKit1", "/org/freedesktop/RealtimeKit1", "org.freedesktop.RealtimeKit1"]


def loop_of(unit):
    pid = int(run(f"{USER} show --value -p MainPID {unit}").stdout)
    return kernel.wait_for_thread(pid, "data-loop.0")


class Audio(GuestCase):
    def setUp(self):
        super().setUp()
        self.alice = users.local("alice")
        run("systemctl start rtkit-daemon")

    def test_the_manuals_rule_fits_pipewire_and_not_its_pulse_server(self):
        run(f"{USER} start pipewire pipewire-pulse")
        self.addCleanup(run, f"{USER} stop pipewire.socket pipewire-pulse.socket pipewire pipewire-pulse")
        self.add_saved_rule("protect 3")
        self.add_saved_rule("admit --cpus 3 --user alice --unit pipewire --thread data-loop.0")
        for verb in ("daemon-reexec", "daemon-reload", "restart pipewire pipewire-pulse"):
            run(f"{USER} {verb}")
            loop = loop_of("pipewire")
            wait_for(lambda: on(loop, 3) and holders()[3][0] == "partition", "its data loop")
            self.assertTrue(on(loop_of("pipewire-pulse"), 0, 1, 2))
            wait_for(lambda: os.sched_getscheduler(loop) & 7 in (os.SCHED_FIFO, os.SCHED_RR), "rtkit")
        self.assertNotIn("broke", ctl("status").stdout)

    def test_rtkit_serves_a_command_under_run(self):
        self.allow("alice", "protect")
        ask = f"busctl call {' '.join(RTKIT)} MakeThreadRealtimeWithPID ttu $$ $$ 5 && chrt -p $$"
        done = run(["prlimit", "--rttime=100000", "core-shieldctl", "run", "--cpus", "3", "--", "sh", "-c",
                    ask], self.alice)
        self.assertIn("SCHED_RR", done.stdout)
