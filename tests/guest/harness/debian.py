"""Debian's archive, as this machine's apt reaches it, and the cache for what comes from there."""

import contextlib
import fcntl
import hashlib
import os
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "core-shield"


def output(*command: str | Path) -> str:
    return subprocess.run(
        command, check=True, stdout=subprocess.PIPE, text=True, env={**os.environ, "LC_ALL": "C"}
    ).stdout


def digest(packages: list[str]) -> str:
    """Names what is built from them, so that another list is built anew."""
    return hashlib.sha256(str(packages).encode()).hexdigest()[:8]


def mirror() -> str:
    found = output("apt-get", "indextargets", "--format", "$(REPO_URI)", "Label: Debian", "Component: main")
    if not found:
        raise SystemExit("apt knows no Debian mirror. Run 'apt-get update' on a Debian machine.")
    return found.split()[0]


def network_settings() -> list[str]:
    return output("apt-config", "dump", "--no-empty", "Acquire::http", "Acquire::https",
                  "Acquire::Check-Valid-Until", "Acquire::Check-Date").splitlines()


@contextlib.contextmanager
def locked(name: str) -> Iterator[None]:
    """CTest boots several guests at once, and they share the cache."""
    CACHE.mkdir(parents=True, exist_ok=True)
    with open(CACHE / f"{name}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


@contextlib.contextmanager
def other_suite(suite: str, architecture: str) -> Iterator[list[str]]:
    """Options that make apt see only `suite`, with nothing installed. This machine's own lists stay."""
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "sources.list").write_text(f"deb {mirror()} {suite} main\n")
        Path(scratch, "lists").mkdir()
        Path(scratch, "status").touch()
        options = [f"--option={setting}" for setting in (
            f"Dir::Etc::SourceList={scratch}/sources.list", f"Dir::Etc::SourceParts={os.devnull}",
            f"Dir::State::Lists={scratch}/lists", f"Dir::State::Status={scratch}/status",
            f"Dir::Cache={scratch}", "APT::Sandbox::User=root", f"APT::Architecture={architecture}",
            f"APT::Architectures={architecture}")]
        output("apt-get", *options, "-qq", "update")
        yield options
