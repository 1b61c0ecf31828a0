#!/usr/bin/python3
"""Boots a throw-away QEMU guest with the built product installed, for tests or a shell."""

import argparse
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

sys.dont_write_bytecode = True

from harness import image, kernels, qemu, verdict, watchdog  # noqa: E402


def parse_arguments() -> argparse.Namespace:
    profiles = "; ".join(f"{name}: {entry.summary}" for name, entry in qemu.PROFILES.items())
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path(__file__).resolve().parents[2] / "build-dev",
                        help="the CMake build folder (default: build-dev)")
    parser.add_argument("--kernel", choices=kernels.NAMES, default="6.12")
    parser.add_argument("--profile", choices=qemu.PROFILES, default="plain", help=profiles)
    parser.add_argument("--name", default="manual", help="tells this boot's files from others'")
    parser.add_argument("--timeout", type=int, default=2400, metavar="SECONDS")
    parser.add_argument("--packages", type=Path, metavar="FOLDER",
                        help="install nothing, and hand the tests the Debian packages in this folder")
    job = parser.add_mutually_exclusive_group(required=True)
    job.add_argument("--shell", action="store_true", help="open a root shell; 'exit' powers off")
    job.add_argument("--demo", action="store_true", help="show protection at work")
    job.add_argument("--test", nargs="+", metavar="NAME",
                     help="run suites from tests/guest/suites, as module[.Class[.test]]")
    return parser.parse_args()


def job_text(arguments: argparse.Namespace) -> str:
    if arguments.shell:
        return "cat /opt/guest/motd; bash --login"
    if arguments.demo:
        return "/opt/guest/demo && touch /mnt/out/demo-done"
    return shlex.join(["/usr/bin/python3", "-B", "/opt/guest/suites/main.py", *arguments.test])


def prepare(kernel: kernels.Kernel, profile: qemu.Profile, product: image.Product, job: str,
            out: Path) -> list[str]:
    """Writes the images into `out`, and returns the command that boots them."""
    image.build(kernel, product, job, out / "initramfs.cpio", profile.on_disk)
    if not profile.nested:
        return qemu.command(kernel.image, profile, out / "initramfs.cpio", out)
    shutil.copy(kernel.image, out / "vmlinuz")
    inside = Path("/mnt/out")
    inner = qemu.command(inside / "vmlinuz", profile, inside / "initramfs.cpio", inside)
    hosting = (f"{watchdog.beat(inside / 'pulse')} "
               f"for module in /opt/guest/kvm/*; do insmod $module; done; {shlex.join(inner)}")
    image.build(kernel, None, hosting, out / "host.cpio")
    return qemu.command(kernel.image, qemu.HOST, out / "host.cpio", out, "host.log")


def main() -> int:
    arguments = parse_arguments()
    build = arguments.build.resolve()
    if not (build / "cmake_install.cmake").exists():
        sys.exit(f"Nothing is built in {build}. Run tests/run.sh, or name a folder with --build.")
    out = build / "guest" / f"{arguments.kernel}-{arguments.profile}-{arguments.name}"
    shutil.rmtree(out, ignore_errors=True)
    out.mkdir(parents=True)

    kernel = kernels.fetch(arguments.kernel)
    profile = qemu.PROFILES[arguments.profile]
    if profile.arm64 != kernel.is_arm64:
        sys.exit("The kernel 7.3-arm64 and the profile arm64 only go together.")
    product = image.Product(build / "arm64" if profile.arm64 else build, arguments.packages)
    command = prepare(kernel, profile, product, job_text(arguments), out)
    print(f"Booting Linux {kernel.release} ({arguments.profile}); its files go to {out}", flush=True)
    if arguments.shell:
        return subprocess.run(command).returncode

    timed_out = not watchdog.finishes(command, arguments.timeout, out / "pulse" if profile.nested else None,
                                      lambda: verdict.kernel_complained(out), stalls=out / "stalls")
    if arguments.demo:
        return 0 if (out / "demo-done").exists() else 1
    problems = verdict.problems(out, timed_out)
    for problem in problems:
        print(f"guest: {problem}")
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main())
