"""Half an hour of use. Nothing that lasts through it may grow."""

import os
import statistics
import time

import kernel
import users
from support import GuestCase, Monitor, ctl, figure, helper_pid, run

MINUTES = 30
# The recorder's heap rises and falls with the size of the frames, while what is in use stays level.
MOST_GROWTH_KIB = {"helper": 16, "recorder": 1024}


class Soak(GuestCase):
    def use_everything(self, bob):
        ctl("run --cpus 2 --pinned -- sleep 1", bob)
        ctl("monitor --cpus 1-3 --duration 1 --interruptions --starts --record /tmp/soak.csrec", bob)
        os.remove("/tmp/soak.csrec")
        ctl("rules admit --cpus 3 --user bob /usr/bin/sleep", bob)
        run("sleep 1", bob)
        ctl("rules remove 1", bob)
        run("guest-load churn 100", bob)
        ctl("protect 2", users.remote("mallory"), status=3)
        ctl("overhead --duration 0.2", bob)

    def test_memory_and_descriptors_stay_flat(self):
        self.allow("bob", "protect", "change-rules")
        bob = users.remote("bob")
        self.start_run(3, "sh -c 'while sleep 0.2; do :; done'", "sh")
        monitor = Monitor(self, "--cpus 3 --interruptions --record /mnt/out/soak.csrec")
        # The lists of tasks and of intruders grow until they are full.
        for filler in ("core-shieldctl run --cpus 3 -- sh -c 'for each in $(seq 1100); do (:); done'",
                       "guest-load churn 1100"):
            self.assertEqual(self.start(filler).wait(), 0)
        lasting = {"helper": helper_pid(), "recorder": monitor.process.pid}
        readings = {name: [] for name in lasting}
        end = time.monotonic() + MINUTES * 60
        while time.monotonic() < end:
            self.use_everything(bob)
            time.sleep(1)
            for name, pid in lasting.items():
                readings[name].append((kernel.memory_kib(pid), kernel.descriptors(pid)))

        for name, series in readings.items():
            sixth = len(series) // 6
            memory, descriptors = (
                [statistics.median_low(values[part * sixth:(part + 1) * sixth]) for part in range(6)]
                for values in zip(*series))
            figure(f"{name}, by sixths of {len(series)} rounds: {memory} KiB, {descriptors} descriptors")
            with self.subTest(name):
                # In the first sixth, the heap takes its shape.
                self.assertLessEqual(memory[-1] - memory[1], MOST_GROWTH_KIB[name])
                self.assertEqual(descriptors[-1], descriptors[1])
        self.assertGreater(monitor.stop()["cpus"][0]["interval_ns"], MINUTES * 60e9)
