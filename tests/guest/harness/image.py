"""The initramfs: busybox, the modules that reach the host's root, and the installed product."""

import lzma
import os
import re
import shutil
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from . import arm64_root
from .kernels import Kernel

GUEST_SOURCES = Path(__file__).resolve().parent.parent
MODULES = ["virtio_pci", "9pnet_virtio", "9p", "overlay"]
DISK_MODULES = ["virtio_blk", "squashfs"]
LIBRARIES = Path("/usr/lib/x86_64-linux-gnu")
QT_PLUGINS = ["platforms/libqoffscreen.so", "imageformats/libqsvg.so", "iconengines/libqsvgicon.so"]


@dataclass(frozen=True)
class Product:
    build_dir: Path
    packages: Path | None = None  # With these, the guest's tests do the installing.


def build(kernel: Kernel, product: Product | None, job: str, target: Path, on_disk: bool = False) -> None:
    """Writes the image to `target`. The guest runs the shell text `job`, then powers off.

    With `on_disk`, its root is a disk with another distribution, and not the host's."""
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch)
        (root / "bin").mkdir()
        shutil.copy((arm64_root.fetch() if kernel.is_arm64 else Path("/")) / "bin/busybox", root / "bin")
        shutil.copy(GUEST_SOURCES / "initramfs-init.sh", root / "init")
        _add_modules(kernel, MODULES + (DISK_MODULES if on_disk else []), root / "modules")
        _add_payload(product, job, root / "payload")
        if on_disk:
            _add_libraries(root / "payload", root / "libraries")
            shutil.rmtree(root / "payload/etc/systemd/system/user@.service.d")
        # A test loads these itself: for devices that appear late, and to host VMs.
        _copy_module(kernel.modules(["virtio_blk"])[-1], root / "payload/opt/guest/virtio_blk.ko")
        _add_modules(kernel, [] if kernel.is_arm64 else ["kvm_amd"], root / "payload/opt/guest/kvm")
        _add_modules(kernel, ["veth", "virtio_net"], root / "payload/opt/guest/network")
        subprocess.run(["chmod", "-R", "a+rX,go-w", root], check=True)
        names = "\n".join(str(path.relative_to(root)) for path in sorted(root.rglob("*")))
        with open(target, "wb") as image:
            subprocess.run(
                ["cpio", "--quiet", "--create", "--format=newc", "--owner=0:0"],
                input=names.encode(), stdout=image, cwd=root, check=True,
            )


def _add_modules(kernel: Kernel, names: list[str], folder: Path) -> None:
    folder.mkdir()
    for order, module in enumerate(kernel.modules(names) if names else []):
        _copy_module(module, folder / f"{order:02}.ko")


def _add_libraries(payload: Path, folder: Path) -> None:
    """The host's builds of what the product links, for a root that has other versions."""
    folder.mkdir()
    plugins = [LIBRARIES / "qt6/plugins" / name for name in QT_PLUGINS]
    programs = [*payload.rglob("core-shield-helper"), *payload.rglob("bin/core-shieldctl"),
                *payload.rglob("bin/tst_main_job"), *plugins]
    for plugin in plugins:
        (folder / plugin.parent.relative_to(LIBRARIES)).mkdir(parents=True, exist_ok=True)
        shutil.copy(plugin, folder / plugin.relative_to(LIBRARIES))
    linked = subprocess.run(["ldd", *programs], check=True, stdout=subprocess.PIPE, text=True).stdout
    for library in set(re.findall(r"=> (/\S+)", linked)):
        shutil.copy(library, folder)


def _copy_module(module: Path, target: Path) -> None:
    data = module.read_bytes()
    target.write_bytes(lzma.decompress(data) if module.suffix == ".xz" else data)


def _add_payload(product: Product | None, job: str, folder: Path) -> None:
    """Everything that is laid over the host's root."""
    shutil.copytree(GUEST_SOURCES / "rootfs", folder)
    (folder / "opt/guest/job").write_text(job + "\n")
    if not product:
        return
    _install(product.build_dir, folder, "--component", "guest")
    _install(product.build_dir, folder / "opt/guest/plain" if product.packages else folder)
    for package in product.packages.glob("*.deb") if product.packages else ():
        shutil.copy(package, folder / "opt/guest")


def _install(build_dir: Path, root: Path, *options: str) -> None:
    subprocess.run(
        ["cmake", "--install", str(build_dir), "--strip", *options],
        env={**os.environ, "DESTDIR": str(root)}, stdout=subprocess.DEVNULL, check=True,
    )
