"""Where a CPU's time went, against ftrace's record of the same stretch, and against /proc/stat."""

import os
import re
import time
from collections import Counter
from pathlib import Path

import kernel
from loops import delays
from support import GuestCase, Monitor, figure, run

TRACING = Path("/sys/kernel/tracing")
EVENTS = "sched:sched_switch irq:irq_handler_e* irq:softirq_e* irq_vectors:*_entry irq_vectors:*_exit"


def ftrace_events():
    lines = (TRACING / "per_cpu/cpu3/trace").read_text()
    pattern = r"-(\d+) +\[003\] \S+ +(\d+)\.(\d+): (\w+):(?:.*next_pid=(\d+))?"
    return [(int(seconds + micros) * 1000, name, int(pid), int(following or 0))
            for pid, seconds, micros, name, following in re.findall(pattern, lines)]


def buckets_of(events, start, end, task_if_silent):
    """The time in each bucket from `start` to `end`, and how often it was entered."""
    spent, entries = Counter(), Counter()
    stack = ["task_ns" if (events[0][2] if events else task_if_silent) else "idle_ns"]
    last = start
    for moment, name, _, following in [*events, (end, "end", 0, 0)]:
        moment = min(max(moment, start), end)
        spent[stack[-1]] += moment - last
        last = moment
        if name == "sched_switch":
            stack = ["task_ns" if following else "idle_ns"]
        elif name.endswith("_entry"):
            stack.append("soft_irq_ns" if name.startswith("softirq") else "hard_irq_ns")
            entries[stack[-1]] += start < moment < end
        elif name.endswith("_exit") and len(stack) > 1:
            stack.pop()
    return spent, entries


def idle_in_proc_stat():
    """The clock, and CPU 3's idle time so far. The other columns are only sampled at the tick."""
    idle, waiting = re.search(r"^cpu3 \d+ \d+ \d+ (\d+) (\d+)", Path("/proc/stat").read_text(), re.M).groups()
    return time.monotonic_ns(), (int(idle) + int(waiting)) * 1e9 / os.sysconf("SC_CLK_TCK")


class Buckets(GuestCase):
    def setUp(self):
        super().setUp()
        if not os.path.ismount(TRACING):
            run(f"mount -t tracefs tracefs {TRACING}")
        self.addCleanup((TRACING / "set_event").write_text, "")
        for name, value in (("trace_clock", "mono"), ("tracing_cpumask", "8"), ("buffer_size_kb", "8192"),
                            ("trace", ""), ("tracing_on", "1")):
            (TRACING / name).write_text(value)
        wanted = re.compile(EVENTS.replace(" ", "|").replace("*", ".*"))
        names = filter(wanted.fullmatch, (TRACING / "available_events").read_text().split())
        with open(TRACING / "set_event", "w") as file:
            for name in names:
                print(name, file=file, flush=True)

    def compare(self, meanwhile, busy):
        monitor = Monitor(self, "--cpus 3")
        began, idle_before = idle_in_proc_stat()
        meanwhile()
        ended, idle_after = idle_in_proc_stat()
        result = monitor.stop()
        (TRACING / "tracing_on").write_text("0")
        cpu, end = result["cpus"][0], result["monotonic_ns"]
        theirs, entries = buckets_of(ftrace_events(), end - cpu["interval_ns"], end, busy)
        handlers = theirs["hard_irq_ns"] + theirs["soft_irq_ns"]
        slack = {"task_ns": 0.35 * handlers + 2e6, "idle_ns": 0.35 * handlers + 2e6,
                 "hard_irq_ns": 0.5e6, "soft_irq_ns": 0.5e6}
        for bucket in slack:
            ours = cpu["time"][bucket]
            figure(f"{bucket}: {ours / 1e6:.1f} ms, and {theirs[bucket] / 1e6:.1f} ms in ftrace")
            # Each sees the other's hooks on one side of its own, and emulation makes them slow.
            share = 0.35 if "irq" in bucket else 0.02
            self.assertAlmostEqual(ours, theirs[bucket], delta=share * theirs[bucket] + slack[bucket],
                                   msg=bucket)
        # The watch is a little longer than the two readings are apart. ftrace tells what lay outside them.
        inside = buckets_of(ftrace_events(), began, ended, busy)[0]
        idle = cpu["time"]["idle_ns"] - (theirs["idle_ns"] - inside["idle_ns"])
        figure(f"idle: {idle / 1e6:.0f} ms, and {(idle_after - idle_before) / 1e6:.0f} ms in /proc/stat")
        self.assertAlmostEqual(idle, idle_after - idle_before,
                               delta=0.05 * (ended - began) + handlers + 20e6)
        for key, bucket in (("hard_irqs", "hard_irq_ns"), ("soft_irqs", "soft_irq_ns")):
            self.assertAlmostEqual(cpu[key], entries[bucket], delta=0.01 * cpu[key] + 10, msg=key)
        return cpu

    def test_idle(self):
        cpu = self.compare(lambda: time.sleep(2), busy=False)
        self.assertGreater(cpu["time"]["idle_ns"], 0.5 * cpu["interval_ns"])

    def test_busy(self):
        self.start_named("taskset -c 3 guest-load wake", "guest-load")
        cpu = self.compare(lambda: run("taskset -c 3 stress -q -c 2 -t 2"), busy=False)
        self.assertGreater(cpu["context_switches"], 100)

    def test_one_spinner_which_is_tickless_if_isolated(self):
        self.start_spinner()
        cpu = self.compare(lambda: time.sleep(2), busy=True)
        self.assertEqual(cpu["hard_irqs"] < 50, kernel.ISOLATED)

    def test_irq_storm(self):
        def storm():
            for _ in range(3000):
                os.stat("/mnt/out/kernel.log")
            run("taskset -c 3 guest-load datagrams")

        kernel.steer_irq("virtio1-requests", "3")
        self.addCleanup(kernel.steer_irq, "virtio1-requests", "0")
        self.assertGreater(self.compare(storm, busy=False)["hard_irqs"], 2500)


class KnownHandler(GuestCase):
    def test_irq_time_is_within_3_percent(self):
        """Every tick's handler is made to spin, and times that itself. Its other work is measured first."""
        def timer_ns(cpu):
            [row] = [row for row in cpu["hard_irq_sources"] if row["name"] == kernel.TICK_ROW]
            return row["count"], row["ns"]

        self.start_spinner()
        self.start_spinner()
        monitor = Monitor(self, "--cpus 3")
        time.sleep(2)
        count, usual_ns = timer_ns(monitor.stop()["cpus"][0])

        def share_of_known(length_ms):
            monitor = Monitor(self, "--cpus 3")
            with delays("in_handler", length_ms, 1) as stop:
                time.sleep(3)
                known_ns = stop()
            ticks, ours = timer_ns(monitor.stop()["cpus"][0])
            return (ours - ticks * usual_ns / count) / known_ns

        for length_ms in (2, 20):
            # The emulator can stop the CPU in the handler's other work, which spoils a round.
            shares = sorted(share_of_known(length_ms) for _ in range(3))
            figure(f"{length_ms} ms each, of the known time: {', '.join(f'{each:.2%}' for each in shares)}")
            self.assertAlmostEqual(shares[1], 1, delta=0.03)
