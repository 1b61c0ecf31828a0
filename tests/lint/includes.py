"""Checks that each folder includes only what docs/internals/architecture.md allows it, and that no
folders include each other in a cycle."""

import graphlib
import re
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]

# Third-party headers, by pattern. Any other <header> belongs to the C or C++ library.
LIBRARIES = {
    "libbpf": r"bpf/|\w+\.skel\.h",
    "spdlog": r"spdlog/|fmt/",
    "json": r"nlohmann/",
    "protozero": r"protozero/",
    "zstd": r"zstd\.h",
    "sdbus-c++": r"sdbus-c\+\+/",
    "libsystemd": r"systemd/",
    "libaudit": r"libaudit\.h",
    "libpipewire": r"pipewire/|spa/",
    "libdw": r"elfutils/",
    "CLI11": r"CLI/",
    "toml++": r"toml\+\+/",
    "Qt Charts": r"QtCharts|QChart|Q\w+(Series|Axis)$",
    "Qt": r"Q[A-Zt]",
}

CLIENT = {"base", "model", "system", "recording", "dbus", "spdlog"}
ALLOWED = {
    "bpf": {"libbpf"},
    "include": set(),
    "base": {"spdlog", "json"},
    "model": {"base", "spdlog"},
    "system": {"base", "model", "spdlog"},
    "recording": {"base", "model", "spdlog", "protozero", "zstd"},
    "dbus": {"base", "model", "spdlog", "sdbus-c++"},
    "helper": {"base", "model", "system", "dbus", "bpf", "spdlog", "libsystemd"},
    "helper/ebpf": {"libbpf"},
    "helper/deadlines": {"include"},
    "helper/rules/rule_file.cpp": {"toml++"},
    "helper/service/audit_rules.cpp": {"libaudit"},
    "client": CLIENT | {"include"},
    "client/pipewire_graph.cpp": {"libpipewire"},
    "client/stack_unwinder.cpp": {"libdw"},
    "tools": CLIENT | {"client"},
    "cli": CLIENT | {"client", "tools", "CLI11"},
    "gui": CLIENT | {"client", "tools", "Qt"},
    "gui/widgets/plot_view.cpp": {"Qt Charts"},
}

# A subfolder may include only those before it.
LAYERS = {
    "helper": ["loop", "ebpf", "deadlines", "protection", "rules", "monitoring", "service"],
    "gui": ["style", "models", "widgets", "session", "pages", "app"],
}

Sources = dict[Path, str]


def includes(sources: Sources) -> Iterator[tuple[Path, str, str | None]]:
    """Each file and header, with the top folder or the library that the header belongs to."""
    for path, text in sources.items():
        for bracket, header in re.findall(r'^#include ([<"])(.+)[>"]', text, re.MULTILINE):
            if bracket == '"':
                yield path, header, header.split("/")[0] if "/" in header else None
            else:
                yield path, header, next((name for name, pattern in LIBRARIES.items()
                                          if re.match(pattern, header)), None)


def layer(path: Path) -> int:
    order = LAYERS.get(path.parts[0], [])
    return order.index(path.parts[1]) if path.parts[1] in order else len(order)


def violations(sources: Sources) -> Iterator[str]:
    uses: dict[Path, set[Path]] = {}
    for path, header, owner in includes(sources):
        allowed = {path.parts[0], None}.union(*(names for place, names in ALLOWED.items()
                                                if path.is_relative_to(place)))
        if owner not in allowed:
            yield f"{path}: may not include {header} ({owner})"
        elif owner == path.parts[0] and layer(Path(header)) > layer(path):
            yield f"{path}: may not include {header}, which lies above it"
        if owner in ALLOWED and Path(header).parent != path.parent:
            uses.setdefault(path.parent, set()).add(Path(header).parent)
    try:
        graphlib.TopologicalSorter(uses).prepare()
    except graphlib.CycleError as cycle:
        yield "These folders include each other: " + " <- ".join(map(str, cycle.args[1]))


def check_itself() -> None:
    for words, files in (("(Qt)", {"helper/main.cpp": "<QString>"}),
                         ("(recording)", {"helper/main.cpp": '"recording/frames.h"'}),
                         ("above", {"gui/models/a.h": '"gui/session/b.h"'}),
                         ("each other", {"tools/lab/a.h": '"tools/probe/b.h"',
                                         "tools/probe/b.h": '"tools/lab/c.h"'})):
        found = list(violations({Path(name): f"#include {header}" for name, header in files.items()}))
        assert len(found) == 1 and words in found[0], found


def main() -> int:
    check_itself()
    sources = {path.relative_to(ROOT): path.read_text() for place in ALLOWED if "/" not in place
               for path in (ROOT / place).rglob("*") if path.suffix in (".c", ".cpp", ".h")}
    found = list(violations(sources))
    print(*found, f"{len(sources)} files checked", sep="\n")
    return 1 if found or not sources else 0


if __name__ == "__main__":
    sys.exit(main())
