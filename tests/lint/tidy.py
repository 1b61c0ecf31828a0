"""Usage: tidy.py BUILD_FOLDER FILE...

Runs clang-tidy on each file that has not passed since it, or anything that it includes, changed.
"""

import json
import os
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

BUILD = Path(sys.argv[1])
CONFIG = Path(__file__).resolve().parents[2] / ".clang-tidy"


def object_files() -> dict[Path, Path]:
    objects = {}
    for entry in json.loads((BUILD / "compile_commands.json").read_text()):
        words = shlex.split(entry["command"])
        objects[Path(entry["file"]).resolve()] = Path(entry["directory"], words[words.index("-o") + 1])
    return objects


def check(source: Path, built: Path) -> bool:
    """The build renews the object file when any header changes, so its age stands for theirs."""
    stamp = built.with_suffix(".tidy")
    if stamp.exists() and stamp.stat().st_mtime > max(map(os.path.getmtime, (source, built, CONFIG))):
        return True
    done = subprocess.run(["clang-tidy-19", "--quiet", "-p", BUILD, source], capture_output=True, text=True)
    if done.returncode == 0:
        stamp.touch()
    else:
        print(done.stdout, done.stderr, flush=True)
    return done.returncode == 0


def main() -> int:
    objects = object_files()
    sources = [Path(name).resolve() for name in sys.argv[2:]]
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(pool.map(check, sources, [objects[source] for source in sources]))
    print(f"clang-tidy: {results.count(True)} of {len(results)} files are clean")
    return 0 if results and all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
