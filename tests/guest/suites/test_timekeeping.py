"""A recording tells what happened, across hotplug, steps of the clock and a suspend."""

import csv
import io
import os
import subprocess
import time
from pathlib import Path

from support import GuestCase, Monitor, ctl, events, figure, report, run, wait_for

CPU_3 = Path("/sys/devices/system/cpu/cpu3/online")


def step_clock(seconds):
    time.clock_settime(time.CLOCK_REALTIME, time.time() + seconds)


class Timekeeping(GuestCase):
    def assertAddsUp(self, file):
        found = report(f"report {file}")
        self.assertTrue(found["recording"]["complete"])
        self.assertEqual([cpu["cpu"] for cpu in found["cpus"]], [2, 3])
        for cpu in found["cpus"]:
            self.assertEqual(sum(cpu["time"].values()), cpu["interval_ns"])
            self.assertAlmostEqual(cpu["interval_ns"] / 1e9, found["recording"]["to_seconds"], places=6)
        rows = list(csv.DictReader(io.StringIO(ctl(f"report {file} --csv -").stdout)))
        self.assertEqual(sum(int(row["interval_ns"]) for row in rows),
                         sum(cpu["interval_ns"] for cpu in found["cpus"]))
        for row in rows:
            parts = [int(row[part]) for part in found["cpus"][0]["time"]]
            self.assertEqual(sum(parts), int(row["interval_ns"]))
        return found

    def intrude(self, name):
        program = Path("/tmp", name)
        program.symlink_to("/usr/bin/taskset")
        run(f"{program} -c 3 true", status=1)
        program.unlink()

    def take_offline(self, seconds):
        """The least and the most that it can have been away."""
        self.addCleanup(CPU_3.write_text, "1")
        moments = []
        for state in "01":
            time.sleep(seconds * int(state))
            moments.append(time.monotonic_ns())
            CPU_3.write_text(state)
            moments.append(time.monotonic_ns())
        return moments[2] - moments[1], moments[3] - moments[0]


class Hotplug(Timekeeping):
    def test_offline_time_is_its_own_cause(self):
        spinner = self.start_spinner()
        monitor = Monitor(self, f"--cpus 2-3 --workload {spinner.pid} --interruptions --record /tmp/away")
        time.sleep(1)
        least, most = map(sum, zip(self.take_offline(3), self.take_offline(0)))
        time.sleep(1)
        live = monitor.stop()
        found = self.assertAddsUp("/tmp/away")
        other, away = found["cpus"]
        figure(f"offline {away['offline_ns'] / 1e9:.3f} s, of {least / 1e9:.3f} to {most / 1e9:.3f}")
        self.assertTrue(least <= away["time"]["offline_ns"] <= most, (least, away["time"], most))
        self.assertEqual((other["offline_ns"], away["time"]), (0, live["cpus"][1]["time"]))
        stopper, = [task for task in away["tasks"] if task["name"] == "migration/3"]
        self.assertLess(stopper["run_ns"], most - least)
        self.assertLess(away["stolen_ns"], most - least + 1e9)
        self.assertRegex(ctl("report /tmp/away").stdout, r"idle [\d.]+%, offline [\d.]+%")

    def test_from_proc(self):
        os.environ["DBUS_SYSTEM_BUS_ADDRESS"] = "unix:path=/nonexistent"
        self.addCleanup(os.environ.pop, "DBUS_SYSTEM_BUS_ADDRESS")
        monitor = Monitor(self, "--cpus 3")
        least, most = self.take_offline(2)
        time.sleep(0.5)
        self.assertTrue(least - 5e8 < monitor.stop()["cpus"][0]["offline_ns"] < most + 5e8)

    def test_no_verdict_on_a_cpu_that_left(self):
        for command, ready, words in (
            ("probe --cpus 3 --alone", "Probing", "The probe was moved off CPU 3"),
            ("lab --cpus 3 --duration 30", "Step 1", "The CPU went offline"),
        ):
            process = self.start(f"core-shieldctl {command}", stderr=subprocess.PIPE, text=True)
            while ready not in process.stderr.readline():
                self.assertIsNone(process.poll())
            self.take_offline(1)
            self.assertIn(words, process.communicate(timeout=90)[1])
            self.assertEqual(process.returncode, 1)


class Clock(Timekeeping):
    def test_steps_lose_no_intruder(self):
        ctl("protect 3")
        self.intrude("earlier")
        step_clock(-600)  # So that one seems yet to come.
        self.addCleanup(step_clock, 600)
        monitor = Monitor(self, "--cpus 2-3 --record /tmp/steps")
        names = ["first", "second", "third"]
        for name, seconds in zip(names, (-3600, 7200, -3600)):
            time.sleep(1.2)
            step_clock(seconds)
            self.intrude(name)
        wait_for(lambda: "third" in ctl("intruders").stdout, "the last to be listed")
        monitor.stop()
        found = self.assertAddsUp("/tmp/steps")
        self.assertEqual([row["name"] for row in found["intruders"]], names[::-1])
        self.assertIn("The time of day jumps", " ".join(found["caveats"]))

    def test_allow_after_a_step(self):
        ctl("protect 3")
        pid = self.start_named("sleep 600", "sleep").pid
        run(f"taskset -pc 3 {pid}", status=1)
        row, = wait_for(lambda: report("intruders")["intruders"], "it to be listed")
        step_clock(3600)
        self.addCleanup(step_clock, -3600)
        ctl(f"allow {row['pid']}")
        self.assertEqual(os.sched_getaffinity(pid), {3})


class Suspend(Timekeeping):
    """A shared folder does not survive it, so this needs the profile whose root is a disk."""

    def suspend(self):
        driver = Path("/sys/bus/virtio/drivers/9pnet_virtio")
        out, = [tag.parent.name for tag in driver.glob("*/mount_tag")]
        run("umount /mnt/out")
        (driver / "unbind").write_text(out)
        Path("/sys/class/rtc/rtc0/wakealarm").write_text("+8")
        Path("/sys/power/mem_sleep").write_text("deep")
        Path("/sys/power/state").write_text("mem")
        (driver / "bind").write_text(out)
        run("mount -t 9p -o trans=virtio,version=9p2000.L out /mnt/out")

    def test_suspend_to_memory(self):
        ctl("protect 3")
        monitor = Monitor(self, "--cpus 2-3 --record /tmp/asleep")
        time.sleep(1.5)
        self.intrude("before")
        self.suspend()
        wait_for(lambda: "resume" in events() and report("status")["state"] == "protected", "the repair")
        self.intrude("after")
        time.sleep(1.5)
        monitor.stop()
        found = self.assertAddsUp("/tmp/asleep")
        slept = time.clock_gettime(time.CLOCK_BOOTTIME) - time.monotonic()
        figure(f"slept {slept:.1f} s; offline {[cpu['offline_ns'] for cpu in found['cpus']]} ns")
        self.assertGreater(slept, 2)
        self.assertTrue(all(cpu["offline_ns"] > 0 for cpu in found["cpus"]))
        self.assertLessEqual({"before", "after"}, {row["name"] for row in found["intruders"]})
        self.assertIn("The time of day jumps", " ".join(found["caveats"]))
