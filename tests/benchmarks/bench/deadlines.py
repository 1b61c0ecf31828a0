"""What following a loop's cycles costs that loop, and the helper."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from functools import partial

import libbpf

from .figures import Figures, Round
from .hooks import CLOCKS, Observer, baseline
from .stage import HELPER, SCRATCH, Servant, core_shield, cpu_ns, load, pid_on_bus, running, wait_for

SECONDS = 1
PER_SECOND = 2000
MARKS_PER_OPERATION = 100
TRACING, STACKS = "--interruptions", "--stacks"
KEPT, MISSED = "--deadline, all kept", "--deadline, all missed"
PERF = "perf sched record"
# Those that fire in a cycle.
HOOKS = ("local_timer_entry", "hrtimer_expire_entry", "sched_waking", "sched_wakeup", "hrtimer_expire_exit",
         "local_timer_exit", "sched_switch")


@contextmanager
def perf(work: Servant, cpu: int) -> Iterator[int]:
    """It stays off the load's CPU, as the helper does."""
    data = SCRATCH / "perf.data"
    with running("taskset", "-c", min(os.sched_getaffinity(0) - {cpu}), "perf", "sched", "record",
                 "--cpu", cpu, "--output", data) as process:
        wait_for(lambda: work.ask(0.1, 0) and data.exists() and data.stat().st_size > 500_000, "perf")
        yield process.pid
    data.unlink()


def ebpf_ns(pid: int) -> int:
    return sum(int(facts["run_time_ns"]) for facts in libbpf.programs_of(pid))


def time_cycles(work: Servant, observer: Observer) -> Round:
    cycles = SECONDS * PER_SECOND
    with observer() as pid:
        work.ask(0.3, PER_SECOND)  # The helper learns what the loop sleeps on.
        before = cpu_ns(pid)
        figures = {"end to end": work.ask(SECONDS, PER_SECOND)["ns"]}
        if pid != pid_on_bus(HELPER):
            return figures
        figures["helper"] = (cpu_ns(pid) - before) / cycles
        before = ebpf_ns(pid)
        with libbpf.run_statistics():
            work.ask(SECONDS, PER_SECOND)
        return figures | {"in eBPF": (ebpf_ns(pid) - before) / cycles}


def time_marks(work: Servant, observer: Observer) -> Round:
    with observer():
        time.sleep(1.5)  # The helper looks for marks once a second.
        return {"ns": work.ask(0.25, 0)["ns"] / MARKS_PER_OPERATION}


def compare(rounds: int, cpu: int) -> None:
    bare = partial(nullcontext, os.getpid())
    with load("cycles", cpu) as work:
        ours = partial(core_shield, cpu, "--workload", work.pid)
        observers: dict[str, Observer] = {
            "bare": bare, TRACING: partial(ours, "--interruptions"), KEPT: partial(ours, "--deadline", "1s"),
            MISSED: partial(ours, "--deadline", "1us"),
            STACKS: partial(ours, "--deadline", "1us", "--stacks"),
            PERF: partial(perf, work, cpu), CLOCKS: partial(baseline, "clock", HOOKS)}
        figures = Figures(rounds,
                          {name: partial(time_cycles, work, each) for name, each in observers.items()})
    figures.show("end to end", "A cycle of a loop that sleeps: ns of its CPU")
    figures.show("in eBPF", "The same: ns in eBPF, with the tick's share")
    figures.show("helper", "The same: ns of the helper, on another CPU")
    figures.subtract("end to end", "bare", "added")
    figures.show("added", "The same: ns more than bare, end to end")
    figures.compare("added", MISSED, PERF, 0.33)
    figures.compare("added", CLOCKS, PERF)

    with load("marks", cpu) as work:
        watched = partial(core_shield, cpu, "--workload", work.pid, "--deadline", "1s")
        figures = Figures(rounds, {"unwatched": partial(time_marks, work, bare),
                                   "watched": partial(time_marks, work, watched)})
    figures.show("ns", "The two marks of a cycle: ns", 1)
