"""core-shieldctl doctor on a real kernel."""

from pathlib import Path

import kernel
import users
from support import GuestCase, ctl, report, run


def severities(arguments, user=None):
    return {each["id"]: each["severity"] for each in report(f"doctor {arguments}", user)["findings"]}


class Doctor(GuestCase):
    def test_boot_parameters_and_protection_without_privilege(self):
        mallory = users.remote("mallory")
        before = severities("--cpus 3", mallory)
        self.assertEqual([before[key] for key in ("isolcpus", "nohz-full", "rcu-nocbs")],
                         ["low", "info", "info"] if kernel.ISOLATED else ["low", "high", "medium"])
        self.assertEqual([before[key] for key in ("unprotected", "cgroup", "hypervisor")],
                         ["high", "info", "medium"])
        self.assertEqual("isolcpus-domain" in before, kernel.ISOLATED)
        self.assertEqual("ipi-senders" in before, kernel.SERIES == "6.1")
        ctl("protect 3")
        after = severities("", mallory)
        self.assertNotIn("unprotected", after)

        ctl("doctor --capture /tmp/copy", mallory)
        copy = report("doctor --root /tmp/copy")
        self.assertEqual((copy["cpus"], copy["chosen_as"], copy["missing"]), ([3], "protected", []))
        self.assertEqual({each["id"] for each in copy["findings"]}, after.keys())
        self.assertNotIn("console", Path("/tmp/copy/proc/cmdline").read_text())

    def test_says_what_really_loads(self):
        def features(user=None):
            findings = report("doctor --cpus 3", user)["findings"]
            found, = [each for each in findings if each["id"] == "features"]
            return f"{found['severity']}: {found['summary']} {found['evidence']}"

        self.assertRegex(features(), "^info: .* all work here")
        ctl("protect 3")
        self.assertRegex(features(), "^info: .* all work here")
        ctl("release")
        if kernel.SERIES != "6.1":  # There the files alone show something.
            self.assertIn("was not tried", features(users.remote("mallory")))
        # No file shows either of these.
        self.configure_helper("SystemCallFilter=~bpf")
        self.assertRegex(features(), "^high: .*Time cannot be measured, because eBPF is denied")
        self.configure_helper("BindReadOnlyPaths=/sys/devices/system/cpu/cpu0/topology/core_id"
                              ":/proc/sys/kernel/ftrace_enabled")
        self.assertRegex(features(), "^medium: .*Intruders cannot be listed, because it needs fentry")

    def test_a_device_that_fires_on_the_core(self):
        irq = kernel.steer_irq("virtio1-requests", "3")
        self.addCleanup(kernel.steer_irq, "virtio1-requests", "0")
        self.start("sh -c 'while :; do [ -e /mnt/out/kernel.log ]; done'")
        found, = [each for each in report("doctor --cpus 3")["findings"] if each["id"] == "device-irqs"]
        self.assertEqual(found["severity"], "high")
        self.assertRegex(found["evidence"], rf"Firing.*IRQ {irq} \(virtio1-requests\)")

    def test_run_warns_of_what_slows_the_core(self):
        self.assertEqual(ctl("run --cpus 3 -- true").stderr, "")
        run("mount -t tmpfs supplies /sys/class/power_supply")  # The guest has no battery.
        self.addCleanup(run, "umount /sys/class/power_supply")
        battery = Path("/sys/class/power_supply/BAT0")
        battery.mkdir()
        (battery / "type").write_text("Battery\n")
        (battery / "status").write_text("Discharging\n")
        self.assertIn("runs on its battery. Plug it in.", ctl("run --cpus 3 -- true").stderr)
        (battery / "status").write_text("Charging\n")
        unplug = f"run --cpus 3 -- sh -c 'echo Discharging > {battery}/status'"
        self.assertIn("on its battery while the command ran", ctl(unplug).stderr)
