"""What takes a protected core is counted in the guest, by its tests, which print their figures."""

import subprocess

from .stage import ROOT


def count(_rounds: int, _cpu: int) -> None:
    for kernel in ("6.1", "6.12"):
        print()
        subprocess.run([ROOT / "tests/guest/boot.py", "--kernel", kernel, "--profile", "isolcpus",
                        "--name", "benchmark", "--test", "test_lightness", "test_scale"], check=True)


def compare_spreads(_rounds: int, _cpu: int) -> None:
    subprocess.run([ROOT / "tests/guest/boot.py", "--kernel", "7.3", "--name", "spreads",
                    "--test", "test_bench.BesideHyperfine"], check=True)
