"""The monitor's programs as the JIT makes them: by compiler, by instruction set, and by their options."""

import ctypes
import os
import shutil
import struct
import time
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import libbpf

from . import idioms
from .figures import Figures, Round
from .stage import BUILD, ROOT, SCRATCH, Servant, compile_ebpf, load, output

MONITOR = BUILD / "bpf/monitor.bpf.o"
HOT_PATH = ROOT / "tests/benchmarks/ebpf/hot_path.bpf.c"
TURNS = 1_000_000  # As in that file.
HOT = ("on_switch", "on_wakeup", "on_irq_entry", "on_irq_exit", "on_softirq_entry", "on_softirq_exit")


def disassembly(code: bytes) -> list[str]:
    file = SCRATCH / "code"
    file.write_bytes(code)
    listing = output("objdump", "-D", "-b", "binary", "-m", "i386:x86-64", "--no-show-raw-insn", file)
    return [line for line in listing.splitlines() if ":\t" in line]


def print_listings(_rounds: int, _cpu: int) -> None:
    with libbpf.Object(MONITOR, lambda name, _: name in HOT) as monitor:
        for name in HOT:
            listing = disassembly(monitor.machine_code(name))
            print(f"\n{name}: {idioms.count(listing)}", *listing, sep="\n")


def time_turns(cpu: int, take_turns: Callable[[], object]) -> Round:
    home = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {cpu})
    lengths = []
    for _ in range(3):
        began = time.thread_time_ns()
        take_turns()
        lengths.append(time.thread_time_ns() - began)
    os.sched_setaffinity(0, home)
    return {"ns": min(lengths) / TURNS}


def compilers() -> dict[str, str]:
    """By version: the build's, and Debian's newest."""
    return {"clang " + output(name, "-dumpversion").split(".")[0]: name
            for name in ("clang", "clang-19") if shutil.which(name)}


def natively(compiler: str, *flags: str) -> Callable[[], object]:
    library = SCRATCH / "".join([compiler, *flags, ".so"])
    output(compiler, "-O2", "-shared", "-fPIC", "-Wl,-Bsymbolic", "-fno-semantic-interposition",
           "-mgeneral-regs-only", "-march=native", "-D__TARGET_ARCH_x86", f"-I{ROOT}",
           *flags, HOT_PATH, "-o", library)
    return ctypes.CDLL(str(library)).take_turns


def compare_compilers(rounds: int, cpu: int) -> None:
    with ExitStack() as stack:
        def as_ebpf(file: Path) -> Callable[[], object]:
            loaded = stack.enter_context(libbpf.Object(file, lambda name, _: name == "take_turns"))
            return partial(loaded.run, "take_turns")

        loops = {"as built": as_ebpf(compile_ebpf(HOT_PATH))}
        for version, compiler in compilers().items():
            for level in ("v1", "v2", "v3", "v4")[:4 if int(version.split()[1]) >= 18 else 3]:
                loops[f"{version}, {level}"] = as_ebpf(compile_ebpf(HOT_PATH, f"-mcpu={level}",
                                                                    compiler=compiler))
            loops[f"{version}, native"] = natively(compiler)
        others = list(loops)[1:]
        loops["inlined"] = as_ebpf(compile_ebpf(HOT_PATH, "-DWITHOUT_CALLS"))
        loops["inlined, native"] = natively("clang", "-DWITHOUT_CALLS")
        figures = Figures(rounds, {name: partial(time_turns, cpu, loop) for name, loop in loops.items()})
    figures.show("ns", "An IRQ, a soft IRQ, a wake-up and a switch, without clock or tables: ns", 1)
    for name in others:
        figures.compare("ns", "as built", name, 1.15 if name.endswith("native") else None)
    figures.compare("ns", "inlined", "inlined, native", 1.15)


def time_switches(work: Servant, cpu: int, specialised: bool) -> Round:
    names = HOT[:2]
    with libbpf.Object(MONITOR, lambda name, _: name in names, specialised=specialised) as monitor:
        # The load is workload 1: see struct cs_cpu_settings, and members_abi.h.
        monitor.store("cpus", cpu, struct.pack("5I", 1, 0, 1 << 1, 1, cpu))
        monitor.store("members", 0, bytes(work.pid % 2048 * 32) + struct.pack("Q", work.pid << 41 | 1 << 1))
        monitor.attach()
        with libbpf.run_statistics():
            work.ask(0.25, 0)
        switches, wakeups = map(monitor.facts, names)
        return {"ns": (int(switches["run_time_ns"]) + int(wakeups["run_time_ns"])) / int(switches["run_cnt"]),
                "instructions": sum(len(disassembly(monitor.machine_code(name))) for name in names)}


def compare_options(rounds: int, cpu: int) -> None:
    fixed, tested = "options fixed at load", "options tested at run time"
    with load("switches", cpu) as work:
        figures = Figures(rounds, {name: partial(time_switches, work, cpu, name == fixed)
                                   for name in (fixed, tested)})
    for measure, title in (("ns", "ns in eBPF"), ("instructions", "machine instructions in the programs")):
        figures.show(measure, f"A switch and a wake-up of a workload: {title}", 1)
        figures.compare(measure, fixed, tested)
