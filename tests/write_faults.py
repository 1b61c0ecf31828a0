"""Makes each write, sync and rename of a program fail in turn, with strace."""

import itertools
import os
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

    def strace(self, *only: Path, follow: bool = True) -> list[str]:
        """With files, only the calls that are about them count."""
        return ["strace", *["--follow-forks"] * follow, "--decode-fds", "-o", str(self.log),
                f"--trace={self.calls}", f"--inject={self.calls}:error={self.error}:when={self.when}",
                *(f"--trace-path={file}" for file in only)]

    def hits(self) -> list[str]:
        """The calls that were made to fail."""
        return re.findall(r"^.*\(INJECTED\)$", self.log.read_text(errors="replace"), re.MULTILINE)


def draft_of(file: Path) -> Path:
    """Where the product writes it first."""
    return file.with_name(f".{file.name}.{os.geteuid()}.part")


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
