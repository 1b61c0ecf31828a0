"""The size of a real recording, and the opening of generated ones of 8 CPUs, which take 0.6 GB of disk."""

import json
import os
import subprocess
import tempfile
import time
from functools import partial
from pathlib import Path

from .figures import Figures, Round, verdict
from .stage import BIN, SCRATCH, fresh_helper, output, running

SECONDS = 20


def cost(*command: str | Path) -> Round:
    """GNU time takes the peak, since a child of this process would inherit this one's."""
    began = time.monotonic()
    ended = subprocess.run(["time", "--format=%M", *command], stdout=subprocess.DEVNULL,
                           stderr=subprocess.PIPE, text=True,
                           env={**os.environ, "QT_QPA_PLATFORM": "offscreen"})
    if ended.returncode != 0:
        raise SystemExit(f"{command} failed: {ended.stderr}")
    return {"seconds": time.monotonic() - began, "MB": int(ended.stderr.split()[-1]) * 1024 / 1e6}


def record(cpu: int) -> Round:
    """A busy loop, with whatever interrupts it on this machine."""
    file = SCRATCH / "real.csrec"
    with fresh_helper(), running("taskset", "-c", cpu, BIN / "core-shieldctl", "spin") as loop:
        summary = json.loads(output(BIN / "core-shieldctl", "monitor", "--json", "--cpus", cpu, "--workload",
                                    loop.pid, "--interruptions", "--duration", SECONDS, "--record", file))
    size = file.stat().st_size
    file.unlink()
    return {"MB an hour": size / SECONDS * 3600 / 1e6,
            "interruptions a second": summary["cpus"][0]["interruptions"]["lengths"]["count"] / SECONDS}


def compare(rounds: int, cpu: int) -> None:
    figures = Figures(rounds, {"one CPU": partial(record, cpu)})
    for measure in ("MB an hour", "interruptions a second"):
        figures.show(measure, f"A real recording: {measure}", 1)
    with tempfile.TemporaryDirectory() as folder:
        files = {f"{hours} h": Path(folder, f"{hours}.csrec") for hours in (1, 10)}
        for file in files.values():
            output(BIN / "bench-rig", "recording", file, int(file.stem) * 3600, "0-7")
        size = files["1 h"].stat().st_size / 1e6
        print(f"\nA generated hour of 8 traced CPUs: {size:.1f} MB, {verdict(size, 50)}")
        window = [BIN / "core-shield", "--screenshot", f"{folder}/picture.png", "--duration", "0.001"]
        for opener, command in (("the window, on Core", window),
                                ("the window, on Interruptions", [*window, "--page", "interruptions"]),
                                ("report --html", [BIN / "core-shieldctl", "report", "--html", "-"])):
            figures = Figures(rounds, {name: partial(cost, *command, file) for name, file in files.items()})
            for measure in ("seconds", "MB"):
                figures.show(measure, f"A recording opened by {opener}: {measure}", 2)
                figures.compare(measure, "10 h", "1 h", 10)
                if measure == "seconds" and opener.startswith("the window"):
                    figures.limit(measure, "10 h", 1)
