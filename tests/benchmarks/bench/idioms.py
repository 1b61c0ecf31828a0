"""Finds runs of x86 instructions that one would do, if eBPF could express it."""

import re
from collections.abc import Callable
from dataclasses import dataclass

WIDTHS = {"movzbq": 1, "movzbl": 1, "movzwq": 2, "movzwl": 2}


@dataclass
class Instruction:
    address: int
    name: str
    operands: str

    @staticmethod
    def parse(line: str) -> "Instruction":
        address, name, *operands = line.split()
        return Instruction(int(address[:-1], 16), name, "".join(operands))

    def target(self) -> str:
        """The same for each width of a register."""
        return re.sub(r"^%[er](?=\D)|(?<=\d)d$", "", self.operands.rpartition(",")[2])

    def narrow_load(self) -> tuple[str, int, int] | None:
        """Its base, its offset and its width."""
        load = re.fullmatch(r"(-?0x\w+)\((%\w+)\),%(\w+)", self.operands)
        if not load or not self.name.startswith("mov"):
            return None
        width = WIDTHS.get(self.name, 4 if re.fullmatch(r"e\w+|r\d+d", load[3]) else 8)
        return (load[2], int(load[1], 16), width) if width < 8 else None


def is_rotate(run: list[Instruction]) -> bool:
    names = [each.name for each in run]
    return names[0] in ("shl", "shr") and {"shl", "shr", "or"} <= set(names)


def is_select(run: list[Instruction]) -> bool:
    """A branch around one move between registers."""
    jump, move, after, _ = run
    return (jump.name.startswith("j") and jump.name != "jmp" and jump.operands == hex(after.address)
            and move.name in ("mov", "xor") and "(" not in move.operands)


def is_bit_extract(run: list[Instruction]) -> bool:
    return ((run[0].name, run[1].name) in (("shr", "and"), ("shl", "shr"))
            and run[0].target() == run[1].target())


def is_wide_load(run: list[Instruction]) -> bool:
    """Two neighbours in memory are loaded one by one, and then joined."""
    first, *later = (each.narrow_load() for each in run)
    return (first is not None and any(each.name == "or" for each in run)
            and any(each and each[0] == first[0] and abs(each[1] - first[1]) == first[2] for each in later))


IDIOMS: dict[str, Callable[[list[Instruction]], bool]] = {
    "rotates": is_rotate, "selects": is_select, "bit extracts": is_bit_extract, "wide loads": is_wide_load}


def count(listing: list[str]) -> dict[str, int]:
    code = list(map(Instruction.parse, listing))
    runs = [code[start:start + 4] for start in range(len(code) - 3)]
    return {"instructions": len(code)} | {name: sum(map(matches, runs)) for name, matches in IDIOMS.items()}
