"""What an observer adds to a context switch, an interrupt and a system call."""

import os
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import libbpf

from .figures import Figures, Round
from .stage import ROOT, Servant, Word, compile_ebpf, core_shield, load, output, running, wait_for

Observer = Callable[[], AbstractContextManager[int]]  # It gives the PID that holds its programs.
SECONDS = 0.25
PERF_TRACEPOINT = "5"  # BPF_PROG_TYPE_TRACEPOINT
OURS, ELSEWHERE, EMPTY, CLOCKS = "Core Shield", "Core Shield, on another CPU", "empty", "only the clock"
WORKLOAD = ", with a workload"  # It adds the hooks on wake-ups, as a trace and a protection do.


@dataclass(frozen=True)
class Event:
    name: str
    load: str
    per_operation: int
    hooks: tuple[str, ...]
    script: str
    tool: str


HARD, SOFT = ("irq_handler_entry", "irq_handler_exit"), ("softirq_entry", "softirq_exit")
EVENTS = (
    Event("context switch", "switches", 2, ("sched_switch",), "switches.bt", "cpudist"),
    Event("hard IRQ", "disk", 1, HARD, "hardirqs.bt", "hardirqs"),
    Event("soft IRQ", "softirqs", 1, SOFT, "softirqs.bt", "softirqs"),
)


@contextmanager
def baseline(kind: str, hooks: tuple[str, ...]) -> Iterator[int]:
    names = [f"{kind}_{hook}" for hook in hooks]
    with libbpf.Object(compile_ebpf(ROOT / "tests/benchmarks/ebpf/baselines.bpf.c"),
                       lambda name, _: name in names) as programs:
        programs.attach()
        yield os.getpid()


@contextmanager
def peer(provoke: Callable[[], object], programs: int, *command: Word) -> Iterator[int]:
    """It is attached once that many of its programs have run."""
    def is_attached() -> bool:
        with libbpf.run_statistics():
            provoke()
        return sum(facts["run_cnt"] != "0" for facts in libbpf.programs_of(process.pid)) >= programs

    with running(*command) as process:
        wait_for(is_attached, f"{command[0]} to attach")
        yield process.pid


def with_wakeups(hooks: tuple[str, ...]) -> tuple[str, ...]:
    """A wake-up precedes each switch of the load, and counts with it."""
    return (*hooks, "sched_wakeup") if "sched_switch" in hooks else hooks


def runs_on(hooks: tuple[str, ...], pid: int) -> list[tuple[int, int]]:
    """Count and time of each program. A peer that uses perf events tells no hook, and has no other."""
    return [(int(facts["run_cnt"]), int(facts["run_time_ns"])) for facts in libbpf.programs_of(pid)
            if facts.get("tp_name") in with_wakeups(hooks) or facts["prog_type"] == PERF_TRACEPOINT]


def measure(event: Event, work: Servant, unit_ns: float, observer: Observer) -> Round:
    """The statistics have a cost of their own, so the load runs once without them."""
    with observer() as pid:
        took = work.ask(SECONDS, 0)
        figures = {"end to end": took["ns"] / event.per_operation,
                   "steadied": took["units"] * unit_ns / event.per_operation}
        before = runs_on(event.hooks, pid)
        with libbpf.run_statistics():
            work.ask(SECONDS, 0)
        if grown := [(now[0] - then[0], now[1] - then[1])
                     for then, now in zip(before, runs_on(event.hooks, pid), strict=True)]:
            figures["in eBPF"] = sum(ns for _, ns in grown) / max(count for count, _ in grown)
    return figures


def cpu_of_disk_irqs(cpu: int) -> int:
    """A disk with one queue interrupts the same CPU, whichever one reads."""
    def counts() -> dict[int, int]:
        header, *rows = map(str.split, Path("/proc/interrupts").read_text().splitlines())
        return {int(name[3:]): sum(int(row[column]) for row in rows if row[0][:-1].isdigit())
                for column, name in enumerate(header, 1)}

    before = counts()
    with load("disk", cpu) as work:
        work.ask(SECONDS, 0)
    return max((count - before[each], each) for each, count in counts().items())[1]


def observers_of(event: Event, work: Servant, cpu: int) -> dict[str, Observer]:
    start = partial(peer, partial(work.ask, 0, 0), len(event.hooks))
    other = min(os.sched_getaffinity(0) - {cpu})
    # Of a load of two processes, one is the workload. The parent would bring its child along.
    workload = Path(f"/proc/{work.pid}/task/{work.pid}/children").read_text().strip()
    waits: dict[str, Observer] = {
        EMPTY + WORKLOAD: partial(baseline, "empty", with_wakeups(event.hooks)),
        ELSEWHERE + WORKLOAD: partial(core_shield, other, "--workload", workload),
        OURS + WORKLOAD: partial(core_shield, cpu, "--workload", workload),
    }
    return {
        "bare": partial(nullcontext, os.getpid()),
        EMPTY: partial(baseline, "empty", event.hooks),
        CLOCKS: partial(baseline, "clock", event.hooks),
        ELSEWHERE: partial(core_shield, other),
        OURS: partial(core_shield, cpu),
        **(waits if "sched_switch" in event.hooks else {}),
        "libbpf-tools": partial(start, event.tool),
        "bpftrace": partial(start, "bpftrace", ROOT / "tests/benchmarks/peers" / event.script, cpu),
    }


def compare_events(rounds: int, usual_cpu: int) -> None:
    for event in EVENTS:
        cpu = cpu_of_disk_irqs(usual_cpu) if event.load == "disk" else usual_cpu
        with load(event.load, cpu) as work:
            first = work.ask(1, 0)
            unit_ns = first["ns"] / first["units"]
            figures = Figures(rounds, {name: partial(measure, event, work, unit_ns, observer)
                                       for name, observer in observers_of(event, work, cpu).items()})
        figures.subtract("steadied", "bare", "added")
        for measure_name, title in (("in eBPF", "in eBPF"), ("added", "more than bare, end to end")):
            figures.show(measure_name, f"A {event.name}: ns {title}")
            for how in ("", WORKLOAD) if "sched_switch" in event.hooks else ("",):
                figures.compare(measure_name, OURS + how, "bpftrace", 0.33)
                figures.compare(measure_name, OURS + how, "libbpf-tools", 0.45 if how else 0.5)
                figures.compare(measure_name, ELSEWHERE + how, EMPTY + how, 1.2)
            figures.compare(measure_name, OURS, CLOCKS, None if "sched_switch" in event.hooks else 1.1)
            figures.compare(measure_name, CLOCKS, "libbpf-tools")
            figures.compare(measure_name, CLOCKS, "bpftrace")
        figures.show("end to end", f"A {event.name}: ns in all, with the load's own work")


def compare_system_calls(rounds: int, cpu: int) -> None:
    def time_calls(observer: Observer) -> Round:
        with observer():
            return {"ns": work.ask(SECONDS, 0)["ns"]}

    observers: dict[str, Observer] = {
        "bare": partial(nullcontext, 0),
        OURS: partial(core_shield, cpu),
        f"{OURS}, logging starts": partial(core_shield, cpu, "--starts"),
        "execsnoop": partial(peer, partial(output, "true"), 2, "execsnoop"),
        "counting on sys_enter": partial(baseline, "count", ("sys_enter",)),
    }
    with load("syscalls", cpu) as work:
        figures = Figures(rounds, {name: partial(time_calls, each) for name, each in observers.items()})
    figures.show("ns", "An unrelated system call, getppid: ns", 1)
    for name in list(observers)[1:]:
        figures.compare("ns", name, "bare")
