"""Checks that each folder includes only what docs/architecture.md allows it."""

import re
import sys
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
    "CLI11": r"CLI/",
    "toml++": r"toml\+\+/",
    "Qt Charts": r"QtCharts|QChart|Q\w+(Series|Axis)$",
    "Qt": r"Q[A-Zt]",
}

ALLOWED = {
    "bpf": {"libbpf"},
    "common": {"spdlog", "json"},
    "common/recording": {"protozero", "zstd"},
    "dbus": {"common", "spdlog", "sdbus-c++"},
    "helper": {"common", "dbus", "bpf", "spdlog", "libsystemd"},
    "helper/audit_rules.cpp": {"libaudit"},
    "helper/ebpf": {"libbpf"},
    "helper/rules/rule_file.cpp": {"toml++"},
    "client": {"common", "dbus", "spdlog"},
    "cli": {"common", "client", "spdlog", "CLI11"},
    "gui": {"common", "client", "Qt"},
    "gui/widgets/plot_view.cpp": {"Qt Charts"},
}


def owner(bracket: str, header: str) -> str | None:
    if bracket == '"':
        return header.split("/")[0] if "/" in header else None
    return next((name for name, pattern in LIBRARIES.items() if re.match(pattern, header)), None)


def violations(path: Path, text: str) -> list[str]:
    allowed = {path.parts[0], None}
    for place, names in ALLOWED.items():
        if path.is_relative_to(place):
            allowed |= names
    return [
        f"{path}: may not include {header} ({owner(bracket, header)})"
        for bracket, header in re.findall(r'^#include ([<"])(.+)[>"]', text, re.MULTILINE)
        if owner(bracket, header) not in allowed
    ]


def main() -> int:
    assert violations(Path("helper/main.cpp"), '#include <QString>\n#include "gui/wording.h"\n')[1]
    sources = [path for place in ALLOWED if "/" not in place for path in (ROOT / place).rglob("*")
               if path.suffix in (".c", ".cpp", ".h")]
    found = [line for path in sources for line in violations(path.relative_to(ROOT), path.read_text())]
    print(*found, f"{len(sources)} files checked", sep="\n")
    return 1 if found or not sources else 0


if __name__ == "__main__":
    sys.exit(main())
