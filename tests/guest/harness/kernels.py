"""Debian's kernels, downloaded and unpacked into a cache. They are never installed."""

import os
import re
import shutil
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from . import debian

# A name is a series, and perhaps a flavour of it.
BACKPORTED = {"7.2": "amd64", "7.3": "amd64", "7.3-rt": "rt-amd64", "7.3-arm64": "arm64"}
NAMES = ("6.1", "6.12", *BACKPORTED)
BACKPORTS = "trixie-backports"


@dataclass(frozen=True)
class Kernel:
    root: Path
    release: str

    @property
    def is_arm64(self) -> bool:
        return self.release.endswith("arm64")

    @property
    def image(self) -> Path:
        return next(self.root.glob("**/vmlinuz*"))

    def modules(self, names: list[str]) -> list[Path]:
        """The files that provide `names`, in load order. Built-in modules have none."""
        lines = debian.output(
            _sbin("modprobe"), "--dirname", self.root, "--set-version", self.release,
            "--config", os.devnull, "--show-depends", "--all", *names,
        ).splitlines()
        files = [Path(line.split()[1]) for line in lines if line.startswith("insmod ")]
        return list(dict.fromkeys(files))


def fetch(name: str) -> Kernel:
    """The newest kernel of that name that apt knows."""
    with debian.locked(name):
        if name in BACKPORTED:
            return _fetch_backport(name.split("-")[0], BACKPORTED[name])
        return _fetch_own(name)


def _fetch_own(series: str) -> Kernel:
    known = debian.output("apt-cache", "depends", "linux-image-amd64", f"linux-image-{series}-amd64")
    found = re.search(rf"Depends: linux-image-({re.escape(series)}\.\S+)", known)
    if not found:
        raise SystemExit(f"apt knows no Linux {series}. Debian 12 has 6.1 and 6.12, and Debian 13 has 6.12.")
    return _unpacked(found[1], ["image"], ["--option=APT::Sandbox::User=root"])


def _fetch_backport(series: str, flavour: str) -> Kernel:
    for cached in debian.CACHE.glob(f"{series}.*+deb??-{flavour}"):
        return Kernel(cached, cached.name)
    with debian.other_suite(BACKPORTS, flavour.split("-")[-1]) as options:
        names = debian.output("apt-cache", *options, "pkgnames", f"linux-binary-{series}.")
        found = re.findall(rf"^linux-binary-(([\d.]+)\+deb\d+-{flavour})$", names, re.MULTILINE)
        if not found:
            raise SystemExit(f"Debian's {BACKPORTS} has no Linux {series} for {flavour}.")
        newest = max(found, key=lambda entry: [int(part) for part in entry[1].split(".")])
        return _unpacked(newest[0], ["base", "binary", "modules"], options)


def _unpacked(release: str, parts: list[str], apt_options: list[str]) -> Kernel:
    kernel = Kernel(debian.CACHE / release, release)
    if kernel.root.exists():
        return kernel
    print(f"Downloading Linux {release} into {kernel.root}", flush=True)
    with tempfile.TemporaryDirectory(dir=debian.CACHE) as scratch:
        tree = Path(scratch) / "tree"
        subprocess.run(["apt-get", "-qq", *apt_options, "download",
                        *(f"linux-{part}-{release}" for part in parts)], cwd=scratch, check=True)
        for package in Path(scratch).glob("*.deb"):
            debian.output("dpkg-deb", "--extract", package, tree)
        if not (tree / "lib").exists():
            (tree / "lib").symlink_to("usr/lib")
        debian.output(_sbin("depmod"), "--basedir", tree, release)
        tree.rename(kernel.root)
    return kernel


def _sbin(name: str) -> str:
    return shutil.which(name, path="/usr/sbin:/sbin:/usr/bin") or name
