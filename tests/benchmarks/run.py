#!/usr/bin/python3
"""Measures Core Shield beside its peers. Natively, every program only counts.

It needs root, and a build in build-dev. tests/run.sh --benchmark sees to both and to the peers.
"""

import argparse
import os
import platform
import re
import shutil
import sys
from pathlib import Path

sys.dont_write_bytecode = True
sys.path.append(str(Path(__file__).resolve().parents[1]))

from bench import (deadlines, guest, hooks, hyperfine, loops, machine_code, recordings,  # noqa: E402
                   service, stage, window)

NATIVE = {"events": hooks.compare_events, "syscalls": hooks.compare_system_calls,
          "deadlines": deadlines.compare, "helper": service.compare, "growth": service.compare_sizes,
          "window": window.compare, "probe": loops.compare_probe,
          "hypercalls": loops.compare_injector, "options": machine_code.compare_options,
          "compilers": machine_code.compare_compilers, "hyperfine": hyperfine.compare}
USUAL = NATIVE | {"guest": guest.count, "spreads": guest.compare_spreads}
PARTS = USUAL | {"recordings": recordings.compare, "listings": machine_code.print_listings}
INSIDE = "CORE_SHIELD_BENCHMARK_NAMESPACE"


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("parts", nargs="*", metavar="PART",
                        help=f"any of {', '.join(PARTS)}; native is those before guest "
                             "(default: native guest spreads)")
    options = parser.parse_args()
    options.parts = [part for word in options.parts or USUAL
                     for part in (NATIVE if word == "native" else [word])]
    if unknown := set(options.parts) - PARTS.keys():
        parser.error(f"there is no part called {', '.join(sorted(unknown))}")
    if options.rounds < 1:
        parser.error("it takes at least one round")
    return options


def main() -> None:
    options = parse_arguments()
    os.environ["PATH"] += ":/usr/sbin"
    if os.geteuid() != 0 or len(os.sched_getaffinity(0)) < 2 or platform.machine() != "x86_64":
        sys.exit("It needs root, and two CPUs of an x86-64 machine.")
    needed = ("bpftrace", "cpudist", "oslat", "perf", "Xvfb", stage.BIN / "bench-rig")
    if missing := [str(name) for name in needed if not shutil.which(name)]:
        sys.exit(f"Missing: {', '.join(missing)}. Run it by tests/run.sh --benchmark.")
    if os.environ.get(INSIDE) != str(os.getpid()):
        os.execvpe("unshare", ["unshare", "--mount", sys.executable, *sys.argv],
                   os.environ | {INSIDE: str(os.getpid())})
    sys.stdout.reconfigure(line_buffering=True)
    model = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    print(f"Linux {platform.release()}, {len(model)} CPUs of {model[0]}. "
          f"Medians of {options.rounds} rounds, with the least and the most.")
    with stage.private_bus():
        for name in options.parts:
            PARTS[name](options.rounds, max(os.sched_getaffinity(0)))


if __name__ == "__main__":
    main()
