"""Times the opening of generated recordings of 8 CPUs: one hour, and ten. They take 0.6 GB of disk."""

import os
import subprocess
import tempfile
import time
from functools import partial
from pathlib import Path

from .figures import Figures, Round, verdict
from .stage import BIN, output


def cost(*command: str | Path) -> Round:
    """GNU time takes the peak, since a child of this process would inherit this one's."""
    began = time.monotonic()
    ended = subprocess.run(["time", "--format=%M", *command], stdout=subprocess.DEVNULL,
                           stderr=subprocess.PIPE, text=True,
                           env={**os.environ, "QT_QPA_PLATFORM": "offscreen"})
    if ended.returncode != 0:
        raise SystemExit(f"{command} failed: {ended.stderr}")
    return {"seconds": time.monotonic() - began, "MB": int(ended.stderr.split()[-1]) * 1024 / 1e6}


def compare(rounds: int, _cpu: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        files = {f"{hours} h": Path(folder, f"{hours}.csrec") for hours in (1, 10)}
        for file in files.values():
            output(BIN / "bench-rig", "recording", file, int(file.stem) * 3600, "0-7")
        size = files["1 h"].stat().st_size / 1e6
        print(f"\nAn hour of 8 traced CPUs: {size:.1f} MB, {verdict(size, 50)}")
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
