"""Makes each write, sync and rename of a program fail in turn, with strace."""

import itertools
import random
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

CALLS = ("write", "fsync,fdatasync", "?rename,?renameat,renameat2")


@dataclass
class Fault:
    calls: str
    error: str
    when: str  # "3" is the third such call, and "3+" also every later one.
    log: Path

    def strace(self) -> list[str]:
        return ["strace", "--follow-forks", "--decode-fds", "-o", str(self.log), "-e", f"trace={self.calls}",
                "-e", f"inject={self.calls}:error={self.error}:when={self.when}"]

    def hits(self) -> list[str]:
        """The calls that were made to fail."""
        return re.findall(r"^.*\(INJECTED\)$", self.log.read_text(errors="replace"), re.MULTILINE)


def each_fault(log: Path, attempt: Callable[[Fault], None]) -> None:
    """Goes on until an attempt ends before the call that was to fail."""
    dice = random.Random(1)
    for calls in CALLS:
        for number in itertools.count(1):
            lasts = calls != "write" and dice.random() < 0.5  # The message needs a write.
            fault = Fault(calls, dice.choice(("ENOSPC", "EIO", "EDQUOT")), f"{number}{'+' * lasts}", log)
            attempt(fault)
            if not fault.hits():
                break
