#!/usr/bin/python3
"""The probe's gaps beside oslat's, on one CPU, in alternating rounds.

It needs root for oslat (Debian's rt-tests), and the installed helper for the explained share. It only
counts, and protects nothing.
"""

import argparse
import bisect
import itertools
import json
import shutil
import statistics
import subprocess
import sys
import tempfile

LEAST_US = 2  # oslat puts every ordinary turn of its loop into the bucket below this.
BUCKETS = 1024


def figures(counts: dict[float, int], max_us: float, seconds: int) -> dict[str, float]:
    """`counts` has the gaps by the end of their bucket, in microseconds."""
    total = sum(counts.values())
    found = {"gaps a second": total / seconds}
    ends = sorted(counts)
    reached = list(itertools.accumulate(counts[end] for end in ends))
    for name, share in (("p50", 0.5), ("p99", 0.99), ("p99.9", 0.999)):
        found[f"{name}, µs"] = ends[bisect.bisect_left(reached, share * total)] if total else 0
    return found | {"max, µs": max_us}


def run_oslat(cpu: int, seconds: int) -> dict[str, float]:
    with tempfile.NamedTemporaryFile("r") as file:
        subprocess.run(["oslat", "-q", "-c", str(cpu), "-C", "1" if cpu == 0 else "0", "-D", str(seconds),
                        "-b", str(BUCKETS), f"--json={file.name}"], check=True, stdout=subprocess.DEVNULL)
        [thread] = json.load(file)["thread"].values()
    counts = {float(end): count for end, count in thread["histogram"].items() if float(end) > LEAST_US}
    return figures(counts, thread["max"], seconds)


def run_probe(cpu: int, seconds: int, *more: str) -> dict[str, float]:
    report = json.loads(subprocess.run(
        ["core-shieldctl", "probe", "--json", "--cpus", str(cpu), "--duration", str(seconds),
         "--threshold", f"{LEAST_US}us", *more], check=True, capture_output=True).stdout)
    gaps = report["gaps"]
    counts: dict[float, int] = {}
    for bucket in gaps["buckets"]:  # Into oslat's buckets of a microsecond.
        end = bucket["from_ns"] // 1000 + 1
        counts[end] = counts.get(end, 0) + bucket["count"]
    found = figures(counts, gaps["max_ns"] / 1000, seconds)
    if report["explained_ns"] is not None:
        found["explained, %"] = 100 * report["explained_ns"] / max(gaps["total_ns"], 1)
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cpu", type=int, default=1)
    parser.add_argument("--seconds", type=int, default=3)
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    if not shutil.which("oslat"):
        sys.exit("oslat is missing. Install rt-tests.")
    rounds = [{"oslat": run_oslat(options.cpu, options.seconds),
               "probe --alone": run_probe(options.cpu, options.seconds, "--alone"),
               "probe": run_probe(options.cpu, options.seconds)} for _ in range(options.rounds)]
    print(f"Gaps of {LEAST_US} µs or more: medians, with the least and the most")
    for tool, first in rounds[0].items():
        print(tool)
        for name in first:
            values = [each[tool][name] for each in rounds]
            print(f"  {name:14} {statistics.median(values):8.1f}  ({min(values):.1f} to {max(values):.1f})")


if __name__ == "__main__":
    main()
