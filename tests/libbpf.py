"""Loading an eBPF object without the helper, and asking the kernel about programs."""

import ctypes
import os
import subprocess
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from ctypes import byref, c_bool, c_char_p, c_int, c_size_t, c_uint32, c_uint64, c_void_p
from pathlib import Path
from typing import Any

LIBRARY = ctypes.CDLL("libbpf.so.1", use_errno=True)
BPF_F_RDONLY_PROG = 1 << 7


def call(name: str, *arguments: Any, gives: Any = c_int) -> Any:
    function = getattr(LIBRARY, name)
    function.restype = gives
    result = function(*arguments)
    if gives is c_int and result < 0:
        raise OSError(-result, f"{name}: {os.strerror(-result)}")
    return c_void_p(result) if gives is c_void_p else result


def facts_of(fdinfo: Path | str) -> dict[str, str]:
    rows = (line.partition(":") for line in Path(fdinfo).read_text().splitlines())
    return {key: value.strip() for key, _, value in rows}


def programs_of(pid: int) -> list[dict[str, str]]:
    """The facts of each program that a process holds, with "tp_name" if a link tells it."""
    found: dict[str, dict[str, str]] = {}
    for fdinfo in Path(f"/proc/{pid}/fdinfo").iterdir():
        with suppress(FileNotFoundError):
            if "prog_id" in (facts := facts_of(fdinfo)):
                found.setdefault(facts["prog_id"], {}).update(facts)
    return [facts for facts in found.values() if "run_cnt" in facts]


@contextmanager
def run_statistics() -> Iterator[None]:
    """They last as long as a descriptor, so no setting is changed."""
    descriptor = call("bpf_enable_stats", 0)
    try:
        yield
    finally:
        os.close(descriptor)


def offsets_in(file: Path) -> dict[str, int]:
    """Of each global variable, within its section."""
    lines = subprocess.check_output(["nm", "--defined-only", file], text=True).splitlines()
    return {name: int(offset, 16) for offset, _, name in map(str.split, lines)}


class Object:
    """`wanted` is asked with each program's name and section.

    Unless `specialised`, the verifier cannot see the constants, and they are tested at run time.
    """

    def __init__(self, file: Path, wanted: Callable[[str, str], bool],
                 constants: Mapping[str, int] | None = None, specialised: bool = True) -> None:
        self.object = call("bpf_object__open", bytes(file), gives=c_void_p)
        self.links: list[c_void_p] = []
        self.programs: dict[str, c_void_p] = {}
        program = None
        while program := call("bpf_object__next_program", self.object, program, gives=c_void_p):
            name, section = (call(f"bpf_program__{what}", program, gives=c_char_p).decode()
                             for what in ("name", "section_name"))
            call("bpf_program__set_autoload", program, c_bool(wanted(name, section)))
            if wanted(name, section):
                self.programs[name] = program
        for name in ("cpus", "rings", "notes"):
            if self.map(name):
                call("bpf_map__set_max_entries", self.map(name), os.sysconf("SC_NPROCESSORS_CONF"))
        if constants:
            self.set_constants(file, constants)
        if not specialised:
            flags = call("bpf_map__map_flags", self.map(".rodata"))
            call("bpf_map__set_map_flags", self.map(".rodata"), flags & ~BPF_F_RDONLY_PROG)
        call("bpf_object__load", self.object)

    def __enter__(self) -> "Object":
        return self

    def __exit__(self, *_: object) -> None:
        self.detach()
        call("bpf_object__close", self.object, gives=None)

    def map(self, name: str) -> c_void_p:
        return call("bpf_object__find_map_by_name", self.object, name.encode(), gives=c_void_p)

    def set_constants(self, file: Path, constants: Mapping[str, int]) -> None:
        start = call("bpf_map__initial_value", self.map(".rodata"), byref(c_size_t()), gives=c_void_p)
        for name, offset in offsets_in(file).items():
            if name in constants:
                c_uint32.from_address(start.value + offset).value = constants[name]

    def store(self, name: str, key: int, start: bytes) -> None:
        """The rest of the value is zeros."""
        value = start.ljust(call("bpf_map__value_size", self.map(name)), b"\0")
        call("bpf_map_update_elem", call("bpf_map__fd", self.map(name)), byref(c_uint32(key)), value,
             c_uint64(0))

    def load(self, name: str, key: int) -> bytes:
        value = ctypes.create_string_buffer(call("bpf_map__value_size", self.map(name)))
        call("bpf_map_lookup_elem", call("bpf_map__fd", self.map(name)), byref(c_uint32(key)), value)
        return value.raw

    def attach(self) -> "Object":
        for name, program in self.programs.items():
            if not (link := call("bpf_program__attach", program, gives=c_void_p)):
                raise OSError(ctypes.get_errno(), f"Cannot attach {name}")
            self.links.append(link)
        return self

    def detach(self) -> None:
        while self.links:
            call("bpf_link__destroy", self.links.pop())

    def descriptor(self, name: str) -> int:
        return call("bpf_program__fd", self.programs[name])

    def facts(self, name: str) -> dict[str, str]:
        return facts_of(f"/proc/self/fdinfo/{self.descriptor(name)}")

    def run(self, name: str) -> None:
        call("bpf_prog_test_run_opts", self.descriptor(name), (c_size_t * 2)(16))

    def machine_code(self, name: str) -> bytes:
        """What the JIT made of a program and its functions."""
        code = ctypes.create_string_buffer(1 << 16)
        start_of_info = (c_uint32 * 8)(0, 0, 0, 0, len(code))
        c_uint64.from_buffer(start_of_info, 24).value = ctypes.addressof(code)
        call("bpf_obj_get_info_by_fd", self.descriptor(name), start_of_info, byref(c_uint32(32)))
        return code.raw[:start_of_info[4]]
