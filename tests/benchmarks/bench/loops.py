"""The two loops that measure: the probe's, beside oslat's, and the one that makes hypercalls."""

import bisect
import itertools
import json
import re
from collections import Counter, deque
from functools import partial
from pathlib import Path

from .figures import Figures, Round
from .stage import BIN, SCRATCH, fresh_helper, output, servant

SECONDS = 1
LEAST_US = 2  # oslat puts every ordinary turn of its loop into the bucket below this.


def gap_figures(counts: Counter[int], turn_ns: float) -> dict[str, float]:
    """`counts` has the gaps by the end of their bucket, in microseconds."""
    ends = sorted(counts) or [0]
    reached = list(itertools.accumulate(counts[end] for end in ends))
    return {"turn": turn_ns, "gaps": counts.total() / SECONDS,
            "p50": ends[bisect.bisect_left(reached, 0.5 * counts.total())]}


def run_oslat(cpu: int) -> Round:
    file = SCRATCH / "oslat.json"
    output("oslat", "-q", "-c", cpu, "-C", 0, "-D", SECONDS, "-b", 1024, f"--json={file}")
    [thread] = json.loads(file.read_text())["thread"].values()
    counts = Counter({int(end): count for end, count in thread["histogram"].items() if int(end) > LEAST_US})
    return gap_figures(counts, thread["duration"] * 1e9 / sum(thread["histogram"].values()))


def run_probe(cpu: int, *more: str) -> Round:
    with fresh_helper():
        report = json.loads(output(BIN / "core-shieldctl", "probe", "--json", "--cpus", cpu, "--duration",
                                   SECONDS, "--threshold", f"{LEAST_US}us", *more))
    counts: Counter[int] = Counter()
    for bucket in report["gaps"]["buckets"]:  # Into oslat's buckets of a microsecond.
        counts[bucket["from_ns"] // 1000 + 1] += bucket["count"]
    figures = gap_figures(counts, report["interval_ns"] / report["turns"])
    if report["explained_ns"] is not None:
        figures["explained"] = 100 * report["explained_ns"] / max(report["gaps"]["total_ns"], 1)
    return figures


def compare_probe(rounds: int, cpu: int) -> None:
    figures = Figures(rounds, {"oslat": partial(run_oslat, cpu), "probe": partial(run_probe, cpu),
                               "probe --alone": partial(run_probe, cpu, "--alone")})
    figures.show("turn", "One turn of the loop: ns", 1)
    figures.compare("turn", "probe", "oslat", 1)
    figures.show("gaps", f"Gaps of {LEAST_US} µs or more: in a second")
    figures.show("p50", "Their median: µs")
    figures.show("explained", "Their time that eBPF explains: %")

    with servant("taskset", "-c", cpu, BIN / "bench-rig", "probe") as rig:
        figures = Figures(rounds, {name: partial(rig.ask, name) for name in ("specialised", "tested")})
    for measure, title in (("turn", "An ordinary turn"), ("gap", "A turn that notes a gap")):
        figures.show(measure, f"{title}, with the option specialised or tested at run time: ns", 2)
        figures.compare(measure, "specialised", "tested")


def instructions_of(function: str, program: Path) -> dict[int, list[str]]:
    """By address."""
    listing = output("objdump", "--no-show-raw-insn", "--demangle", "-d", program)
    [body] = re.findall(rf"::{function}\(.*>:\n((?:.+\n)+)", listing)
    rows = (line.split(":\t") for line in body.splitlines())
    return {int(address, 16): text.split() for address, text in rows}


def shortest_loop(code: dict[int, list[str]], start: int, clock_reads: int) -> list[str]:
    """The fewest instructions that lead back to `start` with that many reads of the clock, if any do."""
    following = dict(itertools.pairwise(code))
    paths, seen = deque([[start]]), set()
    while paths:
        path = paths.popleft()
        name, *operands = code[path[-1]]
        names = [code[address][0] for address in path]
        steps = [int(operands[0], 16)] if name.startswith("j") else []
        steps += [following[path[-1]]] if name not in ("jmp", "ret") and path[-1] in following else []
        for step in steps:
            if step == start and names.count("rdtsc") == clock_reads:
                return names
            if (step, names.count("rdtsc")) not in seen and names.count("rdtsc") <= clock_reads:
                seen.add((step, names.count("rdtsc")))
                paths.append([*path, step] if code[step] != ["vmcall"] else [start])
    return []


def compare_injector(_rounds: int, _cpu: int) -> None:
    print("\nThe shortest way from one hypercall to the next, in the disassembly")
    for variant, code in (("specialised", instructions_of("injectVmcall", BIN / "core-shieldctl")),
                          ("tested at run time", instructions_of("injectAsTold", BIN / "bench-rig"))):
        for log, clock_reads in (("untimed", 0), ("timed", 2)):
            loops = [shortest_loop(code, address, clock_reads) for address, words in code.items()
                     if words == ["vmcall"] and is_timed(code, address) == bool(clock_reads)]
            loop = min(filter(None, loops), key=len)
            branches = sum(name.startswith("j") for name in loop)
            print(f"  {log}, {variant}: {len(loop)} instructions, of which {branches} branch")


def is_timed(code: dict[int, list[str]], call: int) -> bool:
    """Whether the clock is read after it, before any branch."""
    after = (words[0] for address, words in code.items() if address > call)
    return "rdtsc" in itertools.takewhile(lambda name: not name.startswith("j"), after)
