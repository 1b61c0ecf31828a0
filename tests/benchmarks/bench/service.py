"""What the helper itself takes, and how that grows with the events, the tasks and the CPUs."""

import os
import subprocess
import time
from contextlib import ExitStack
from functools import partial

from .figures import Figures, Round
from .stage import BIN, core_shield, load, percent_of_a_core, resident_mb, servant

SECONDS = 3
WATCHED = sorted(os.sched_getaffinity(0))[-8:]


def measure(cpu: int, pairs: int, per_second: int, traced: bool = False) -> Round:
    """`pairs` of processes share the round trips between them, on `cpu`."""
    with ExitStack() as stack:
        for _ in range(pairs):
            work = stack.enter_context(load("switches", cpu))
            work.tell(60, per_second / pairs)
        tracing = ["--interruptions", "--workload", work.pid] if traced else []
        pid = stack.enter_context(core_shield(",".join(map(str, WATCHED)), *tracing))
        time.sleep(0.3)
        figures = {"load": percent_of_a_core(pid, SECONDS), "memory": resident_mb(pid)}
        seen = subprocess.run(["timeout", "1", "dbus-monitor", "--system", "--binary"], capture_output=True)
    return figures | {"traffic": len(seen.stdout) / 1000 / max(seen.stdout.count(b"\0Sample\0"), 1)}


def compare(rounds: int, cpu: int) -> None:
    usual = "10,000 switches a second, 2 tasks"
    events, tasks = "ten times the switches", "ten times the tasks"
    traced, traced_events = "the first, traced", "ten times the switches, traced"
    figures = Figures(rounds, {
        usual: partial(measure, cpu, 1, 5000), events: partial(measure, cpu, 1, 50_000),
        tasks: partial(measure, cpu, 10, 5000), traced: partial(measure, cpu, 1, 5000, True),
        traced_events: partial(measure, cpu, 1, 50_000, True)})
    for name, unit, most in (("load", "% of a core", 0.5), ("memory", "resident MB", 30),
                             ("traffic", "KB on the bus for each sample", None)):
        figures.show(name, f"The helper, with {len(WATCHED)} CPUs watched: {unit}", 2)
        if most and len(WATCHED) == 8:
            figures.limit(name, usual, most)
        elif most:
            print(f"  The target of {most:g} is for 8 CPUs.")
        figures.compare(name, events, usual, 10 if most else 1.1)
        figures.compare(name, traced_events, traced, 10 if most else 1.1)
        figures.compare(name, tasks, usual, 10)


def compare_sizes(rounds: int, _cpu: int) -> None:
    with servant(BIN / "bench-rig", "growth") as rig:
        figures = Figures(rounds, {f"{count} CPUs": partial(rig.ask, count) for count in (2, 8, 26, 256)})
    for name, title in (("helper", "The helper's work, from counters to message"),
                        ("window", "The window's work, from message to history")):
        figures.show(name, f"{title}, on generated CPUs: % of a core", 3)
        figures.compare(name, "256 CPUs", "26 CPUs", 10)
