"""Whether `bench` agrees with hyperfine, and with itself. It protects nothing."""

import json
from functools import partial
from typing import Any

from .figures import Figures, Round
from .stage import BIN, SCRATCH, Word, fresh_helper, output

COMMANDS = ("gzip -c /bin/dash", "sleep 0.05")
COMPARISONS = 20


def results_of(*program: Word) -> Any:
    file = SCRATCH / "results.json"
    file.unlink(missing_ok=True)
    output(*program, "--warmup", 3, "--runs", 20, "--export-json", file)
    return json.loads(file.read_text())


def time_it(*program: Word) -> Round:
    result, = results_of(*program)["results"]
    return {"mean": result["mean"] * 1e3, "spread": result["stddev"] * 1e3}


def compare(rounds: int, cpu: int) -> None:
    ours: tuple[Word, ...] = (BIN / "core-shieldctl", "bench", "--no-protect", "--cpus", cpu)
    with fresh_helper():
        for command in COMMANDS:
            figures = Figures(rounds, {"bench": partial(time_it, *ours, command),
                                       "hyperfine": partial(time_it, "hyperfine", command)})
            figures.show("mean", f"{command}: mean, in ms", 3)
            figures.compare("mean", "bench", "hyperfine")
            figures.show("spread", f"{command}: standard deviation, in ms", 3)
        verdicts = [results_of(*ours, COMMANDS[0], COMMANDS[0])["comparisons"][0]["different"]
                    for _ in range(COMPARISONS)]
    print(f"\nA command was called different from itself {sum(verdicts)} times in {COMPARISONS}.")
