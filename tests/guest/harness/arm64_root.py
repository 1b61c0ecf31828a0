"""Debian 12 for arm64, unpacked into the cache: the cross compiler's sysroot, and the arm64 guest's root.

Nothing in it can run on this machine, so no package is configured. `_configure` does what the guest needs."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from . import debian

PACKAGES = """
    ?essential mawk systemd libpam-systemd dbus polkitd python3 python3-jeepney procps stress strace kmod
    binutils iproute2 libstdc++-12-dev libbpf-dev libsdbus-c++-dev libsystemd-dev libspdlog-dev
    nlohmann-json3-dev libcli11-dev libtomlplusplus-dev libprotozero-dev libzstd-dev libaudit-dev
    busybox-static qt6-base-dev qt6-charts-dev libgl-dev libqt6opengl6-dev libqt6svg6 qt6-qpa-plugins
    fonts-dejavu-core libdw-dev libpipewire-0.3-dev
""".split()


def fetch() -> Path:
    root = debian.CACHE / f"arm64-{debian.digest(PACKAGES)}"
    with debian.locked("arm64"):
        if not root.exists():
            print(f"Unpacking Debian 12 for arm64 into {root}", file=sys.stderr)
            with tempfile.TemporaryDirectory(dir=debian.CACHE) as scratch:
                _unpack(Path(scratch))
                _configure(Path(scratch, "root"))
                Path(scratch, "root").rename(root)
    return root


def _unpack(scratch: Path) -> None:
    root = scratch / "root"
    for folder in ("bin", "sbin", "lib"):
        (root / "usr" / folder).mkdir(parents=True)
        (root / folder).symlink_to(f"usr/{folder}")
    with debian.other_suite("bookworm", "arm64") as options:
        debian.output("apt-get", *options, f"--option=Dir::Cache::Archives={scratch}", "-qq", "install",
                      "--download-only", "--no-install-recommends", *PACKAGES)
    for package in scratch.glob("*.deb"):
        archive = subprocess.run(["dpkg-deb", "--fsys-tarfile", package], stdout=subprocess.PIPE, check=True)
        subprocess.run(["tar", "--extract", "--keep-directory-symlink", "--exclude=./usr/share/doc"],
                       input=archive.stdout, cwd=root, check=True)


def _configure(root: Path) -> None:
    daemons = {"passwd": "messagebus:x:100:100::/:/bin/false\npolkitd:x:101:101::/:/bin/false\n",
               "group": "messagebus:x:100:\npolkitd:x:101:\n"}
    for name, accounts in daemons.items():
        usual = (root / f"usr/share/base-passwd/{name}.master").read_text()
        (root / "etc" / name).write_text(usual + accounts)
    for name in ("auth", "account", "password", "session", "session-noninteractive"):
        (root / f"etc/pam.d/common-{name}").write_text(f"{name.split('-')[0]} required pam_unix.so\n")
    (root / "usr/bin/awk").symlink_to("mawk")
    (root / "var/run").rmdir()
    (root / "var/run").symlink_to("/run")
    for link in (root / "usr/lib").rglob("*.so"):  # The linker would follow these out of the root.
        if link.is_symlink() and (target := link.readlink()).is_absolute():
            link.unlink()
            link.symlink_to(os.path.relpath(root / target.relative_to("/"), link.parent))


if __name__ == "__main__":
    print(fetch())
