"""The helper's unit. Every other suite shows that it allows enough."""

import re

from support import UNIT, GuestCase, Monitor, figure, helper_pid, run


class Sandbox(GuestCase):
    def test_exposure_is_low(self):
        verdict = run(f"systemd-analyze security {UNIT}").stdout
        exposure = float(re.search(r"Overall exposure level for \S+ ([\d.]+)", verdict)[1])
        figure(f"exposure {exposure}")
        self.assertLessEqual(exposure, 3.3)

    def test_little_is_writable(self):
        Monitor(self, "--cpus 3")
        writable = {"/etc/core-shield": True, "/proc/irq/default_smp_affinity": True, "/sys/fs/cgroup": True,
                    "/etc": False, "/usr": False, "/var/lib": False, "/run": False, "/tmp": False,
                    "/proc/sys/kernel/core_pattern": False, "/proc/sysrq-trigger": False,
                    "/sys/kernel/mm/ksm/run": False}
        for path in writable:  # One that is missing, or read-only for all, would show nothing.
            run(f"test -w {path}")
        self.assertEqual({
            path: run(f"nsenter --mount --target {helper_pid()} test -w {path}", status=None).returncode == 0
            for path in writable}, writable)
