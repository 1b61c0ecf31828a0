"""The kernel's own account of things, read without any of the product's code."""

import os
from pathlib import Path

CGROUPS = Path("/sys/fs/cgroup")
ISOLATED = "isolcpus=3" in Path("/proc/cmdline").read_text()


def cgroup_of(pid):
    return Path(f"/proc/{pid}/cgroup").read_text().strip().removeprefix("0::")


def name_of(pid):
    return Path(f"/proc/{pid}/comm").read_text().strip()


def children_of(pid):
    return [int(word) for word in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]


def partitions():
    return sorted(folder.name for folder in CGROUPS.glob("coreshield*"))


def cgroup_tree():
    """Every cgroup with its controllers and cpuset, but for the helper's own, which comes and goes."""
    files = ("cgroup.subtree_control", "cpuset.cpus", "cpuset.cpus.effective",
             "cpuset.cpus.partition", "cpuset.mems")
    return {
        folder: {name: Path(folder, name).read_text() for name in files if name in names}
        for folder, _, names in os.walk(CGROUPS)
        if "core-shield-helper" not in folder
    }


def masks(*pids):
    return {
        int(tid): os.sched_getaffinity(int(tid))
        for pid in pids for tid in os.listdir(f"/proc/{pid}/task")
    }


def counts(file, cpu):
    header, *rows = Path(file).read_text().splitlines()
    column = header.split().index(f"CPU{cpu}") + 1
    table = [row.split() for row in rows]
    return {row[0].rstrip(":"): int(row[column]) for row in table if len(row) > len(header.split())}


def schedstat(pid):
    """Nanoseconds on the CPU, and nanoseconds waiting for it."""
    run, wait, _ = Path(f"/proc/{pid}/schedstat").read_text().split()
    return int(run), int(wait)


def switches(pid):
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return sum(int(line.split()[1]) for line in lines if "ctxt_switches" in line)


def state_of(pid):
    return Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()[0].decode()


def steer_irq(name, cpus):
    """Sends the device IRQ called `name` to `cpus`, and returns its number."""
    rows = Path("/proc/interrupts").read_text().splitlines()
    irq = next(row.split(":")[0].strip() for row in rows if row.endswith(name))
    Path(f"/proc/irq/{irq}/smp_affinity_list").write_text(cpus)
    return irq


def bpf_links(pid):
    """How many eBPF programs a process keeps attached."""
    return sum("link" in os.readlink(fd) for fd in Path(f"/proc/{pid}/fd").iterdir())
