"""The real container engines of the testing profile, and one tiny image."""

import functools
import os
import shutil
from pathlib import Path

from support import run

BOX = Path("/tmp/box")


def make_box():
    (BOX / "bin").mkdir(parents=True)
    shutil.copy(shutil.which("busybox"), BOX / "bin")
    for name in ("sh", "sleep", "grep"):
        os.symlink("busybox", BOX / "bin" / name)
    for storage in (Path("/var/lib/docker"), Path("/var/lib/containers")):
        storage.mkdir(exist_ok=True)
        run(f"mount -t tmpfs storage {storage}")  # Neither engine can lay its layers over the guest's own.


@functools.cache
def image_for(engine):
    """The words that name the image."""
    if engine == "podman":
        return f"--rootfs {BOX}"
    Path("/etc/docker").mkdir(exist_ok=True)
    Path("/etc/docker/daemon.json").write_text(
        '{"iptables": false, "ip6tables": false, "bridge": "none", "storage-driver": "vfs"}')
    run("systemctl start docker")
    run(["sh", "-c", f"tar -C {BOX} -c bin | docker import - box"])
    return "box"
