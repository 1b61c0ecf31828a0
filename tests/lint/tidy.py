"""Usage: tidy.py BUILD_FOLDER usual|slow FILE...

Runs clang-tidy on each file that has not passed since it, or anything that it includes, changed.

Most of the time for a file goes to the libraries' headers, so each folder is checked as one translation unit.
"""

import json
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path

BUILD = Path(sys.argv[1])
ROOT = Path(__file__).resolve().parents[2]
CONFIG = ROOT / ".clang-tidy"
# Together they take over half the time of all checks.
SLOW = ["clang-analyzer-*", "bugprone-reserved-identifier", "bugprone-standalone-empty",
        "bugprone-stringview-nullptr", "misc-unused-using-decls", "performance-unnecessary-value-param"]
PART = sys.argv[2]


@dataclass
class Source:
    path: Path
    built: Path
    flags: list[str]

    def is_qt_test(self) -> bool:
        return "-DQT_TESTLIB_LIB" in self.flags


def compiled_sources() -> dict[Path, Source]:
    sources = {}
    for entry in json.loads((BUILD / "compile_commands.json").read_text()):
        words = shlex.split(entry["command"])
        output = words.index("-o")
        file = Path(entry["file"])
        parts = re.findall(r'#include "(.+)"', file.read_text()) if file.parent.name == "Unity" else [file]
        for path in (Path(part).resolve() for part in parts):
            sources[path] = Source(path, Path(entry["directory"], words[output + 1]), words[1:output])
    return sources


def batches(sources: list[Source]) -> list[list[Source]]:
    """The largest first, so that none is left to run alone at the end."""
    groups: dict[Path, list[Source]] = {}
    for source in sources:
        is_program = (source.path.is_relative_to(ROOT / "tests")
                      and source.path.parent.name not in ("rig", "fuzz", "support"))
        alone = (is_program or source.path.name == "main.cpp" or "-mno-sse" in source.flags
                 or source.path.with_name(CONFIG.name).exists())
        if source.is_qt_test():  # Those of the guest define the same names as the others.
            key = ROOT / "tests" / ("guest" if source.path.parent.name == "guest" else "")
        else:
            key = source.path if alone else source.path.parent
        groups.setdefault(key, []).append(source)
    return sorted(groups.values(), key=lambda batch: -sum(each.path.stat().st_size for each in batch))


def unit_of(batch: list[Source]) -> str:
    """Each test is a program, so it gets a namespace, after all the headers."""
    lines = [f'#include "{each.path}" // NOLINT(bugprone-suspicious-include)' for each in batch]
    if batch[0].is_qt_test():
        headers = [line for each in batch
                   for line in re.findall(r'^#include (?!.*\.moc").*', each.path.read_text(), re.MULTILINE)]
        lines = headers + [f"namespace test{number} {{\n{line}\n}}" for number, line in enumerate(lines)]
    return "\n".join(lines) + "\n"


def checks_of(arguments: list[str | Path]) -> str:
    """This part's share of those that the configuration turns on."""
    listed = subprocess.check_output(["clang-tidy-19", "--list-checks", *arguments, "--"], text=True)
    return ",".join(["-*", *(name for name in re.findall(r"^ +(\S+)$", listed, re.MULTILINE)
                             if any(fnmatch(name, slow) for slow in SLOW) == (PART == "slow"))])


def check(batch: list[Source]) -> bool:
    """The build renews an object file when any header changes, so its age stands for theirs."""
    first = batch[0]
    stamp = first.built.with_name(f"{first.path.name}.{PART}.tidy")
    inputs = [CONFIG, __file__, *(each.path for each in batch), *(each.built for each in batch)]
    if stamp.exists() and stamp.stat().st_mtime > max(map(os.path.getmtime, inputs)):
        return True
    unit = first.path
    if len(batch) > 1:  # By this name, clang's analyzer knows to look into the included files.
        unit = first.built.with_name(f"UnifiedSource-{first.path.name}")
        unit.write_text(unit_of(batch))
    config = [f"--config-file={CONFIG}"] if len(batch) > 1 else []  # Otherwise its folder's applies.
    flags = [flag for each in batch for flag in each.flags] if first.is_qt_test() else first.flags
    flags = [*flags, "-w"]  # Warnings are the build's business. Without the analyzer, -Werror would apply.
    checks = checks_of([*config, unit])
    done = subprocess.run(["clang-tidy-19", "--quiet", f"--checks={checks}", *config, unit, "--", *flags],
                          capture_output=True, text=True)
    if done.returncode == 0:
        stamp.touch()
    else:
        print(done.stdout, done.stderr, flush=True)
    return done.returncode == 0


def main() -> int:
    known = compiled_sources()
    units = batches([known[Path(name).resolve()] for name in sys.argv[3:]])
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(pool.map(check, units))
    print(f"clang-tidy: {results.count(True)} of {len(results)} units are clean")
    return 0 if results and all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
