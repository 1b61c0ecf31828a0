"""Decides whether a boot passed. Silence is failure."""

import json
import re
from pathlib import Path

KERNEL_TROUBLE = re.compile(
    r"WARNING: (CPU|possible|suspicious)|BUG[: ]|Oops|Kernel panic|general protection fault"
    r"|rcu.* detected .*stall|blocked for more than"
)
# systemd restarts a helper that has died of one, so a test might not notice.
SANITIZER_REPORT = re.compile(r"ERROR: AddressSanitizer|: runtime error: ")


def problems(out: Path, timed_out: bool) -> list[str]:
    """Why the boot that left its files in `out` failed; empty if it passed."""
    found = ["the guest froze, or ran out of time"] if timed_out else []
    if (journal := out / "journal.log").exists():
        found += filter(SANITIZER_REPORT.search, journal.read_text(errors="replace").splitlines())
    return found + _kernel_problems(out / "kernel.log") + _test_problems(out / "results.json")


def kernel_complained(out: Path) -> bool:
    log = out / "kernel.log"
    return log.exists() and bool(_kernel_problems(log))


def _kernel_problems(log: Path) -> list[str]:
    if not log.exists():
        return ["the guest left no kernel log"]
    lines = log.read_text(errors="replace").splitlines()
    return [f"kernel: {line.strip()}" for line in lines if KERNEL_TROUBLE.search(line)]


def _test_problems(results: Path) -> list[str]:
    try:
        outcome = json.loads(results.read_text())
        passed, failed = outcome["passed"], outcome["failed"]
    except (OSError, ValueError, KeyError):
        return ["the guest left no results"]
    if not passed and not failed:
        return ["no test ran"]
    return [f"failed: {name}" for name in failed]
