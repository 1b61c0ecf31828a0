"""The kernel's own account of things, read without any of the product's code."""

import contextlib
import os
import re
import subprocess
import time
from pathlib import Path

V1 = Path("/sys/fs/cgroup/cpuset/tasks").exists()
HYBRID = Path("/sys/fs/cgroup/unified").exists()
CGROUPS = Path("/sys/fs/cgroup", "cpuset" if V1 else "unified" if HYBRID else "")
REMOTE = (CGROUPS / "cpuset.cpus.isolated").exists()  # A partition can be anywhere.
IN_PLACE = "partition" if REMOTE else "guard"
ISOLATED = "isolcpus=3" in Path("/proc/cmdline").read_text()
LOCKDOWN = "lockdown=integrity" in Path("/proc/cmdline").read_text()
ON_DISK = Path("/sys/module/squashfs").exists()  # The root is Debian testing.
SMT = Path("/sys/devices/system/cpu/smt/active").read_text() == "1\n"
ARM64 = os.uname().machine == "aarch64"
TICK_ROW = re.search(r"(\w+):.*(arch_timer|Local timer)", Path("/proc/interrupts").read_text())[1]
PREEMPT_RT = "PREEMPT_RT" in os.uname().version
SERIES = re.match(r"\d+\.\d+", os.uname().release)[0]
FIXED_SETTINGS = ["/proc/irq/default_smp_affinity", "/sys/devices/virtual/workqueue/cpumask",
                  "/proc/sys/kernel/watchdog_cpumask", "/proc/sys/vm/stat_interval",
                  "/sys/devices/system/cpu/cpu3/power/pm_qos_resume_latency_us",
                  "/sys/devices/virtual/workqueue/writeback/cpumask", "/proc/sys/kernel/timer_migration",
                  "/proc/sys/kernel/sched_rt_runtime_us", "/sys/devices/system/cpu/online"]
PF_KTHREAD, PF_NO_SETAFFINITY = 0x00200000, 0x04000000


def cgroup_of(pid):
    return re.search(r":cpuset:(.*)" if V1 else r"0::(.*)", Path(f"/proc/{pid}/cgroup").read_text())[1]


def name_of(pid):
    return Path(f"/proc/{pid}/comm").read_text().strip()


def children_of(pid):
    return [int(word) for word in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]


def partitions():
    return sorted(folder.name for folder in CGROUPS.glob("coreshield*"))


def leftovers():
    """Every cgroup, exclusive claim and drop-in that could be Core Shield's."""
    found = [*Path("/run/systemd").glob("*/coreshield*"), *Path("/run/systemd").glob("*/*/*MemoryNodes.conf")]
    for folder, _, _ in os.walk(CGROUPS):
        with contextlib.suppress(OSError):
            if "coreshield" in folder or Path(folder, "cpuset.cpus.exclusive").read_text().strip():
                found.append(folder)
    return found


def cgroup_tree():
    """Every cgroup with its controllers and cpuset, but for the helper's own, which comes and goes."""
    files = ("cgroup.subtree_control", "cpuset.cpus", "cpuset.cpus.effective",
             "cpuset.cpus.partition", "cpuset.cpus.exclusive", "cpuset.mems", "cgroup.type")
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


def stat_of(tid):
    """The fields of /proc/TID/stat, from the third on."""
    return Path(f"/proc/{tid}/stat").read_bytes().rpartition(b")")[2].decode().split()


def state_of(pid):
    return stat_of(pid)[0]


def last_cpu(tid):
    return int(stat_of(tid)[36])


def wait_for_thread(pid, name):
    for _ in range(900):
        for tid in masks(pid):
            if name_of(tid) == name:
                return tid
        time.sleep(0.1)
    raise AssertionError(f"process {pid} has no thread called {name}")


def each_process(read):
    """What `read` gives for every process that lasts long enough."""
    for name in filter(str.isdigit, os.listdir("/proc")):
        with contextlib.suppress(ProcessLookupError, FileNotFoundError):
            yield read(int(name))


def movable_kernel_threads():
    flags = dict(each_process(lambda pid: (pid, int(stat_of(pid)[6]))))
    return [pid for pid in flags if flags[pid] & (PF_KTHREAD | PF_NO_SETAFFINITY) == PF_KTHREAD]


def cpus_in(text):
    spans = [list(map(int, span.split("-"))) for span in text.split(",")]
    return {cpu for span in spans for cpu in range(span[0], span[-1] + 1)}


def setting_files():
    handled = re.findall(r"^ *(\d+):", Path("/proc/interrupts").read_text(), re.MULTILINE)
    queues = [*Path("/sys/class/net").glob("*/queues/rx-*/rps_cpus"),
              *(file for file in Path("/sys/class/net").glob("*/queues/tx-*/xps_cpus")
                if (file.parent.parent / "tx-1").exists())]  # With one queue it cannot be read.
    return [*FIXED_SETTINGS, *map(str, queues),
            *(f"/proc/irq/{irq}/smp_affinity_list" for irq in handled)]


def settings():
    return {path: Path(path).read_text().strip() for path in setting_files()}


def is_fixed(irq_file):
    """The timer's IRQ and a device's queues take no mask."""
    handler = Path(f"/sys/kernel/irq/{Path(irq_file).parent.name}/actions").read_text()
    return handler == "timer\n" or "-req." in handler


def snapshot():
    """All that a release must leave as it was."""
    def threads(pid):
        if name_of(pid) == "core-shield-hel" or int(stat_of(pid)[6]) & PF_NO_SETAFFINITY:
            return []
        return [(tid, mask, cgroup_of(tid)) for tid, mask in masks(pid).items()]

    tasks = [task for each in each_process(threads) for task in each]
    return {"cgroups": cgroup_tree(), "settings": settings(),
            "masks": {tid: mask for tid, mask, _ in tasks}, "homes": {tid: home for tid, _, home in tasks}}


def restore(before):
    """For after a test that has itself changed what a snapshot holds."""
    for path, value in before["settings"].items():
        if Path(path).read_text().strip() != value:
            Path(path).write_text(value)
    for tid, mask in before["masks"].items():
        with contextlib.suppress(OSError):
            os.sched_setaffinity(tid, mask)


@contextlib.contextmanager
def cpusets_on():
    """For top-level cgroups, which systemd gives none until a unit needs one."""
    controllers = CGROUPS / "cgroup.subtree_control"
    with contextlib.ExitStack() as undo:
        if not V1 and "cpuset" not in controllers.read_text():
            controllers.write_text("+cpuset")
            undo.callback(controllers.write_text, "-cpuset")
        yield


def lets_a_cpuset_into_a_partition():
    """Whether a new top-level cgroup gets CPU 3 from a deeper partition. Builds of one series differ."""
    outer, inner, rival = (CGROUPS / name for name in ("trial", "trial/partition", "rival"))
    before = snapshot()["masks"]
    with cpusets_on(), contextlib.ExitStack() as undo:
        for cgroup in (outer, inner, rival):
            cgroup.mkdir()
            undo.callback(cgroup.rmdir)
        (outer / "cgroup.subtree_control").write_text("+cpuset")
        for file, value, default in ((outer / "cpuset.cpus.exclusive", "3", "\n"),
                                     (inner / "cpuset.cpus.exclusive", "3", "\n"),
                                     (inner / "cpuset.cpus.partition", "isolated", "member")):
            file.write_text(value)
            undo.callback(file.write_text, default)
        assert (inner / "cpuset.cpus.partition").read_text() == "isolated\n"
        with contextlib.suppress(OSError):  # The kernel may refuse the CPU, or ignore it.
            (rival / "cpuset.cpus").write_text("3")
        lets_in = 3 in cpus_in((rival / "cpuset.cpus.effective").read_text())
    for tid, mask in before.items():  # A partition's end can widen them.
        with contextlib.suppress(OSError):
            if os.sched_getaffinity(tid) != mask:
                os.sched_setaffinity(tid, mask)
    return lets_in


def steer_irq(name, cpus):
    """Sends the device IRQ called `name` to `cpus`, and returns its number."""
    rows = Path("/proc/interrupts").read_text().splitlines()
    irq = next(row.split(":")[0].strip() for row in rows if row.endswith(name))
    Path(f"/proc/irq/{irq}/smp_affinity_list").write_text(cpus)
    return irq


def memory_kib(pid, field="VmRSS"):
    return int(re.search(rf"{field}:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[1])


def descriptors(pid):
    return len(os.listdir(f"/proc/{pid}/fd"))


def bpf_links(pid):
    """How many eBPF programs a process keeps attached."""
    links = 0
    for fd in Path(f"/proc/{pid}/fd").iterdir():
        with contextlib.suppress(FileNotFoundError):  # It was closed meanwhile.
            links += "link" in os.readlink(fd)
    return links


def lab_loads():
    """The PIDs of the lab's programs, zombies too."""
    listed = subprocess.run(["pgrep", "^lab-"], capture_output=True, text=True).stdout
    return [int(pid) for pid in listed.split()]
