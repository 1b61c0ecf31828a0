"""Checks that each link in the manual leads somewhere, and that its D-Bus page has the whole interface."""

import re
import sys
import xml.etree.ElementTree as ElementTree
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
DBUS_PAGE = "docs/reference/dbus.md"


def anchors(page: Path) -> set[str]:
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def broken_links() -> Iterator[str]:
    for page in [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/**/*.md"))]:
        for file, anchor in re.findall(r"\]\(([^)#:]*)(?:#([^)]*))?\)", page.read_text()):
            target = page.parent / file if file else page
            if not target.exists() or anchor and anchor not in anchors(target):
                yield f"{page.relative_to(ROOT)}: the link to {file}#{anchor} leads nowhere"


def interface_differences() -> Iterator[str]:
    """A guest test compares the XML with the running helper."""
    interface = ElementTree.parse(ROOT / "dbus/org.coreshield.Helper1.xml")
    defined = {signal.attrib["name"] for signal in interface.iter("signal")}
    for method in interface.iter("method"):
        inputs = [f"{arg.get('type')} {arg.get('name')}" for arg in method if arg.get("direction") == "in"]
        defined.add(f"{method.get('name')}({', '.join(inputs)})")
    section = (ROOT / DBUS_PAGE).read_text().split("\n## ")[1]
    described = set(re.findall(r"^\| `([^`]+)`", section, re.MULTILINE))
    for member in sorted(defined ^ described):
        yield f"{DBUS_PAGE}: {member} is {'missing' if member in defined else 'not in the interface'}"


if __name__ == "__main__":
    sys.exit("\n".join([*broken_links(), *interface_differences()]) or None)
