"""What the window takes on a real X server, with the real helper behind it."""

import os
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from .figures import Figures, Round
from .stage import (BIN, SCRATCH, Servant, core_shield, fresh_helper, load, percent_of_a_core, resident_mb,
                    running, servant)

SECONDS = 3


@contextmanager
def display() -> Iterator[None]:
    with running("Xvfb", "-displayfd", 1, "-screen", 0, "1920x1080x24", stdout=subprocess.PIPE) as server:
        assert server.stdout
        os.environ.update(DISPLAY=f":{server.stdout.readline().strip()}", QT_QPA_PLATFORM="xcb",
                          XDG_RUNTIME_DIR=str(SCRATCH), DBUS_SESSION_BUS_ADDRESS="unix:path=/nonexistent")
        yield


def require(window: Servant, *state: str | int) -> None:
    if not window.ask(*state):
        raise SystemExit("The window gets no samples from the helper.")


def first_chart(cpu: int) -> Round:
    with fresh_helper():
        began = time.monotonic()
        with servant(BIN / "bench-rig", "window", cpu, 0) as window:
            require(window, "chart", 0)
            return {"s": time.monotonic() - began}


def first_chart_beside_a_watcher(cpu: int) -> Round:
    with core_shield(cpu):
        return first_chart(cpu)


def measure(window: Servant, page: str, seconds_in_view: int) -> Round:
    require(window, page, seconds_in_view)
    time.sleep(0.5)
    seconds = max(SECONDS, seconds_in_view / 200)  # A chart is drawn anew when it has moved by a pixel.
    return {"load": percent_of_a_core(window.pid, seconds), "memory": resident_mb(window.pid)}


def compare(rounds: int, cpu: int) -> None:
    with display():
        starts = {"no helper yet": partial(first_chart, cpu),
                  "the helper runs": partial(first_chart_beside_a_watcher, cpu)}
        figures = Figures(rounds, starts)
        figures.show("s", "From the window's start to its first chart: seconds", 2)
        for name in starts:
            figures.limit("s", name, 1)

        minutes = min(time.monotonic() // 60, 60)
        states = {"Core, 30 s in view": ("core", 30), "Core, the hour in view": ("core", 3600),
                  "Interruptions": ("interruptions", 30), "Overview": ("overview", 30), "hidden": ("hide", 0)}
        with (fresh_helper(), load("switches", cpu) as work,
              servant(BIN / "bench-rig", "window", cpu, work.pid) as window):
            work.tell(3600, 500)
            require(window, "chart", 0)
            time.sleep(30)  # Until real samples fill the view. Their jagged lines cost more to draw.
            figures = Figures(rounds, {name: partial(measure, window, *state)
                                       for name, state in states.items()})
    figures.show("load", f"The window, tracing, with {minutes:.0f} minutes of history: % of a core", 2)
    for name in list(states)[:-1]:
        figures.limit("load", name, 3)
    figures.limit("load", "hidden", 0.2)
    figures.show("memory", "The same: resident MB")
    figures.limit("memory", "Core, the hour in view", 150)
