"""Runs the emulator, and tells a guest that takes too long from an emulator that has frozen.

QEMU 7.2 now and then freezes while it emulates a host of VMs. That host runs none of the product, so when
its pulse stops, the boot says nothing about the product and is made again.
"""

import signal
import subprocess
import time
from collections.abc import Callable
from pathlib import Path

BOOTS = 3


def beat(pulse: Path) -> str:
    """The shell command with which a guest shows that it lives."""
    return f"while sleep 10; do true >{pulse}; done &"


def finishes(command: list[str], timeout: float, pulse: Path | None, left_evidence: Callable[[], bool],
             silence: float = 120, stalls: Path | None = None) -> bool:
    """Whether a boot ends within `timeout` seconds.

    One without a pulse for `silence` is repeated, unless it left evidence that the next would overwrite.
    While the guest keeps the file `stalls`, it is run only half of the time, as on a busy host.
    """
    for _ in range(BOOTS):
        with subprocess.Popen(command, stdin=subprocess.DEVNULL) as emulator:
            try:
                began = last_beat = time.monotonic()
                while time.monotonic() - last_beat < silence:
                    time.sleep(0.1)
                    if stalls and stalls.exists():
                        emulator.send_signal(signal.SIGSTOP)
                        time.sleep(0.1)
                        emulator.send_signal(signal.SIGCONT)
                    if emulator.poll():
                        raise subprocess.CalledProcessError(emulator.returncode, command)
                    if emulator.returncode == 0 or time.monotonic() - began > timeout:
                        return emulator.returncode == 0
                    if pulse is None or _take(pulse):
                        last_beat = time.monotonic()
            finally:
                emulator.kill()
        print("\nguest: the emulator froze", flush=True)
        if left_evidence():
            break
    return False


def _take(pulse: Path) -> bool:
    try:
        pulse.unlink()
    except FileNotFoundError:
        return False
    return True
