"""On PREEMPT_RT, handlers are threads and soft IRQs can be preempted. The time must keep its name."""

import os
import subprocess
import time
import unittest

import kernel
from support import Monitor, figure, run, task
from test_interruptions import TraceCase, causes

FLOOD = """
import socket
sender = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
while True:
    sender.sendto(bytes(60000), ("127.0.0.1", 9))
"""


@unittest.skipUnless(kernel.PREEMPT_RT, "needs the kernel 7.3-rt")
class PreemptRt(TraceCase):
    def test_handler_thread_counts_as_its_irq(self):
        irq = kernel.steer_irq("virtio1-requests", "3")
        self.addCleanup(kernel.steer_irq, "virtio1-requests", "0")
        for _ in range(5):  # The thread follows its IRQ when it next runs.
            os.stat("/mnt/out/kernel.log")
        thread = int(run(f"pgrep ^irq/{irq}-").stdout)
        monitor = self.trace(self.start_spinner())
        before = kernel.schedstat(thread)[0], kernel.counts("/proc/interrupts", 3)[irq]
        for _ in range(100):
            os.stat("/mnt/out/kernel.log")
        ran = kernel.schedstat(thread)[0] - before[0]
        fired = kernel.counts("/proc/interrupts", 3)[irq] - before[1]
        time.sleep(0.3)
        cpu = self.finish(monitor)

        [row] = [row for row in cpu["hard_irq_sources"] if row["name"] == irq]
        traced = sum(tally["lengths"]["total_ns"] for tally in causes(cpu, kind="hard-irq", name=irq))
        figure(f"the IRQ has {row['ns'] / 1e6:.1f} ms, and schedstat gives its thread {ran / 1e6:.1f} ms")
        self.assertEqual(row["count"], fired)
        self.assertGreater(row["ns"], 0.5 * ran)  # schedstat includes what interrupts the thread.
        self.assertAlmostEqual(traced, row["ns"], delta=0.05 * traced)
        self.assertNotIn(f"irq/{irq}-", str([cpu["tasks"], cpu["interruptions"]["causes"]]))
        for total, rows, key in (("task_ns", "tasks", "run_ns"), ("hard_irq_ns", "hard_irq_sources", "ns")):
            self.assertAlmostEqual(sum(row[key] for row in cpu[rows]), cpu["time"][total], delta=2e6)

    def test_soft_irq_goes_on_after_it_was_preempted(self):
        run("ip link set lo up")
        sender = self.start(["taskset", "-c", "3", "python3", "-c", FLOOD])
        self.start("taskset -c 3 cyclictest --quiet --priority 90 --interval 2000", stdout=subprocess.DEVNULL)
        time.sleep(5)
        monitor = Monitor(self, f"--cpus 3 --workload {sender.pid} --threshold 0")
        time.sleep(3)
        result = monitor.stop()
        cpu = result["cpus"][0]

        def steps(record):
            return [turn["cause"]["name"] for turn in record["timeline"] if turn["depth"] == 0]

        preempted = [steps(record) for record in cpu["interruptions"]["records"]
                     if steps(record)[0] == "NET_RX" and "cyclictest" in steps(record)]
        resumed = [each for each in preempted if "NET_RX" in each[each.index("cyclictest"):]]
        figure(f"{len(resumed)} of {len(preempted)} preempted soft IRQs went on; "
               f"{result['lost_events']} events lost")
        self.assertGreater(len(preempted), 10)
        self.assertGreater(len(resumed), 0.8 * len(preempted))
        self.assertGreater(task(cpu, sender.pid)["run_ns"], 0)
        self.assertEqual(sum(cpu["time"].values()), cpu["interval_ns"])
        self.assertAlmostEqual(sum(row["ns"] for row in cpu["soft_irq_sources"]), cpu["time"]["soft_irq_ns"],
                               delta=0.02 * cpu["time"]["soft_irq_ns"])
