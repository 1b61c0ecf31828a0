"""A disk image of Debian testing, with the programs that people protect. It is built once, into the cache."""

import subprocess
from pathlib import Path

from . import debian

PACKAGES = """
    systemd systemd-sysv libpam-systemd dbus-broker dbus-user-session polkitd udev kmod
    python3 python3-jeepney procps util-linux stress strace busybox-static libbpf1 libaudit1 libdw1t64
    podman crun docker.io docker-cli libvirt-daemon-system libvirt-daemon-driver-qemu libvirt-clients
    qemu-system-x86 rtkit pipewire pipewire-pulse flatpak
    binutils tuned irqbalance iproute2 rt-tests fontconfig-config fonts-dejavu-core
""".split()


def fetch() -> Path:
    image = debian.CACHE / f"testing-{debian.digest(PACKAGES)}.squashfs"
    with debian.locked("testing"):
        if not image.exists():
            _build(image)
    return image


def _build(image: Path) -> None:
    print(f"Building a Debian testing root in {image}", flush=True)
    draft = image.with_suffix(".partial")
    bootstrap = ["mmdebstrap", "--quiet", "--mode=unshare", "--variant=apt",
                 f"--include={','.join(PACKAGES)}",
                 "--dpkgopt=force-unsafe-io", "--dpkgopt=path-exclude=/usr/share/doc/*",
                 *(f"--aptopt={setting}" for setting in debian.network_settings()),
                 "testing", "-", debian.mirror()]
    with subprocess.Popen(bootstrap, stdout=subprocess.PIPE) as archive:
        # An emulated CPU unpacks lz4 many times faster than the default.
        subprocess.run(["tar2sqfs", "--quiet", "--force", "--compressor=lz4", "--no-xattr", draft],
                       stdin=archive.stdout, check=True)
    if archive.returncode != 0:
        raise SystemExit("mmdebstrap could not build the root; its messages above say why.")
    draft.rename(image)
