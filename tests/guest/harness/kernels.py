"""Debian's kernels, downloaded and unpacked into a cache. They are never installed."""

import fcntl
import os
import re
import shutil
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

SERIES = ("6.1", "6.12")


@dataclass(frozen=True)
class Kernel:
    root: Path
    release: str

    @property
    def image(self) -> Path:
        return self.root / "boot" / f"vmlinuz-{self.release}"

    def modules(self, names: list[str]) -> list[Path]:
        """The files that provide `names`, in load order. Built-in modules have none."""
        lines = _output(
            _sbin("modprobe"), "--dirname", self.root, "--set-version", self.release,
            "--config", os.devnull, "--show-depends", "--all", *names,
        ).splitlines()
        files = [Path(line.split()[1]) for line in lines if line.startswith("insmod ")]
        return list(dict.fromkeys(files))


def fetch(series: str) -> Kernel:
    """The newest kernel of a series that apt knows."""
    known = _output("apt-cache", "depends", "linux-image-amd64", f"linux-image-{series}-amd64")
    found = re.search(rf"Depends: linux-image-({re.escape(series)}\.\S+)", known)
    if not found:
        raise SystemExit(f"apt knows no Linux {series}. Debian 12 has 6.1 and 6.12, and Debian 13 has 6.12.")
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "core-shield"
    cache.mkdir(parents=True, exist_ok=True)
    kernel = Kernel(cache / found[1], found[1])
    with open(cache / f"{series}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # CTest boots several guests at once.
        if not kernel.root.exists():
            _unpack(kernel)
    return kernel


def _unpack(kernel: Kernel) -> None:
    print(f"Downloading Linux {kernel.release} into {kernel.root}", flush=True)
    with tempfile.TemporaryDirectory(dir=kernel.root.parent) as scratch:
        tree = Path(scratch) / "tree"
        subprocess.run(
            ["apt-get", "-qq", "-o", "APT::Sandbox::User=root", "download",
             f"linux-image-{kernel.release}"],
            cwd=scratch, check=True,
        )
        _output("dpkg-deb", "--extract", next(Path(scratch).glob("*.deb")), tree)
        if not (tree / "lib").exists():
            (tree / "lib").symlink_to("usr/lib")
        _output(_sbin("depmod"), "--basedir", tree, kernel.release)
        tree.rename(kernel.root)


def _sbin(name: str) -> str:
    return shutil.which(name, path="/usr/sbin:/sbin:/usr/bin") or name


def _output(*command: str | Path) -> str:
    return subprocess.run(
        command, check=True, stdout=subprocess.PIPE, text=True, env={**os.environ, "LC_ALL": "C"}
    ).stdout
