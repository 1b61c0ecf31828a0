"""A machine that lacks something loses only the features that need it, and says which."""

from pathlib import Path

import kernel
from support import UNIT, GuestCase, ctl, report, run

WATCH = "monitor --cpus 0 --duration 1"


def unavailable(status):
    return {note["id"]: note["summary"] for note in status["unavailable"]}


class Degraded(GuestCase):
    def assertCountsFromProc(self, reason):
        self.start_named("taskset -c 0 guest-load wake", "guest-load")  # An idle CPU may count nothing.
        result = report(WATCH)
        cpu = result["cpus"][0]
        self.assertEqual((result["source"], cpu["stolen_ns"], cpu["tasks"]), ("proc", None, []))
        self.assertGreater(min(cpu["hard_irqs"], cpu["context_switches"]), 0)
        self.assertIn(reason, ctl(WATCH).stderr)

    def assertProtectsWithoutListing(self, reason):
        status = report("protect 3")
        self.assertEqual(status["state"], "protected")
        self.assertIn(reason, unavailable(status)["shield"])
        run("taskset -c 3 true", status=1)
        self.assertIn(reason, ctl("intruders", status=1).stderr)
        ctl("release")

    def test_no_btf(self):
        self.configure_helper("TemporaryFileSystem=/sys/kernel/btf")
        self.assertCountsFromProc("no BTF")
        self.assertProtectsWithoutListing("no BTF")

    def test_ebpf_denied(self):
        self.configure_helper("SystemCallFilter=~bpf")
        self.assertCountsFromProc("eBPF is denied")
        self.assertProtectsWithoutListing("eBPF is denied")

    def test_no_fentry(self):
        run(f"systemctl stop {UNIT}")
        switch = Path("/proc/sys/kernel/ftrace_enabled")
        switch.write_text("0")
        self.addCleanup(switch.write_text, "1")
        result = report(WATCH)
        self.assertEqual(result["source"], "ebpf")
        self.assertIn("PIW", unavailable(result)["interrupt-source"])
        self.assertProtectsWithoutListing("fentry")

    def test_read_only_cgroups(self):
        self.configure_helper("ProtectControlGroups=yes")
        self.assertEqual(report(WATCH)["source"], "ebpf")
        self.assertIn("read-only", unavailable(report("status"))["protection"])
        self.assertIn("read-only", ctl("protect 3", status=1).stderr)
        self.assertEqual(kernel.partitions(), [])

    def test_no_helper(self):
        run(f"systemctl mask --runtime --now {UNIT}")
        self.addCleanup(run, f"systemctl unmask --runtime {UNIT}")
        self.assertCountsFromProc("helper is not available")
        self.assertIn("helper is not available", ctl("protect 3", status=1).stderr)
