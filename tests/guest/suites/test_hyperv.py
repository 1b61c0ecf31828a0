"""A guest of KVM's imitation of Hyper-V, in which the hooks really fire. It needs the hyperv profile."""

from pathlib import Path

import kernel
from support import GuestCase, Monitor, figure, report, run


def by_name(rows):
    return {row["name"]: row for row in rows}


class HyperV(GuestCase):
    def watch_a_load(self):
        """What the monitor saw on CPU 1, and the least and most HVS that /proc allows for."""
        def ticks():
            return kernel.counts("/proc/interrupts", 1)["HVS"]

        first = ticks()
        monitor = Monitor(self, "--cpus 1")
        second = ticks()
        load = self.start("guest-load shootdown 0")
        kernel.wait_for_thread(load.pid, "unmapper")
        run("taskset -c 1 taskset -c 0 sleep 5")
        self.end(load)
        third = ticks()
        seen = monitor.stop()
        return seen, third - second, ticks() - first

    def test_interrupts_and_hypercalls(self):
        self.open_bus()
        seen, least, most = self.watch_a_load()
        cpu = seen["cpus"][0]
        timer, calls = by_name(cpu["hard_irq_sources"])["HVS"], by_name(cpu["hypercalls"])
        figure(f"HVS {timer['count']} ({least} to {most} by /proc), "
               + ", ".join(f"{name} {row['count']}" for name, row in calls.items()))
        self.assertEqual(seen["unavailable"], [])
        self.assertTrue(0 < least <= timer["count"] <= most)
        self.assertEqual(calls.keys(), {"send-ipi", "flush-tlb"})
        for row in (timer, *calls.values()):
            self.assertTrue(0 < row["ns"] < cpu["interval_ns"], row)

    def test_without_fentry_they_are_counted_and_not_timed(self):
        switch = Path("/proc/sys/kernel/ftrace_enabled")
        switch.write_text("0")
        self.addCleanup(switch.write_text, "1")
        self.open_bus()
        seen, least, most = self.watch_a_load()
        cpu = seen["cpus"][0]
        timer = by_name(cpu["hard_irq_sources"])["HVS"]
        self.assertIn("HVS", seen["unavailable"][0]["summary"])
        self.assertTrue(0 < least <= timer["count"] <= most, (least, timer, most))
        self.assertEqual((timer["ns"], by_name(cpu["hypercalls"])["send-ipi"]["ns"]), (0, 0))

    def test_the_doctor_knows_it(self):
        found = report("doctor --cpus 1")
        self.assertEqual(found["hypervisor"], "hyper-v")
        self.assertIn("not reported", {each["id"]: each for each in found["findings"]}["steal"]["summary"])
