"""Core Shield beside tuned's cpu-partitioning profile, and against it."""

import contextlib
import json
import os
import subprocess
import time
from collections import Counter
from pathlib import Path

import kernel
from support import GuestCase, ctl, events, figure, load_modules, report, run, wait_for

PARAMETERS = Path("/proc/cmdline").read_text()
BOOTED_FOR_TUNED = "tuned.non_isolcpus" in PARAMETERS
SECONDS = 40
SENDER = """
import socket, time
sender = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
while True:
    sender.sendto(bytes(1000), ("10.9.0.1", 9))
    time.sleep(0.005)
"""
LOADS = [["ip", "netns", "exec", "far", "python3", "-c", SENDER],
         ["sh", "-c", "while :; do dd if=/dev/zero of=/dev/vdb bs=64k count=64 conv=fsync status=none; done"],
         "stress -q -m 1 --vm-bytes 64M",
         ["sh", "-c", "while :; do /bin/true; done"]]


@contextlib.contextmanager
def tuned(cpus):
    Path("/etc/tuned/cpu-partitioning-variables.conf").write_text(f"isolated_cores={cpus}\n")
    Path("/etc/tuned/active_profile").write_text("cpu-partitioning\n")
    Path("/etc/tuned/profile_mode").write_text("manual\n")
    log = Path("/var/log/tuned/tuned.log")
    log.unlink(missing_ok=True)
    before = kernel.snapshot()
    run("systemctl start tuned")
    try:
        wait_for(lambda: log.exists() and "'cpu-partitioning' applied" in log.read_text(), "tuned")
        yield
    finally:
        run("systemctl stop tuned")
        Path("/mnt/out/tuned.log").write_text(log.read_text())
        kernel.restore(before)


class Beside(GuestCase):
    def test_neither_undoes_the_other(self):
        with tuned("2-3"):
            self.assertEqual(os.sched_getaffinity(1), {0, 1})
            before = kernel.snapshot()
            self.assertEqual(report("protect 1 --dry-run")["warnings"], [])  # tuned's mask is no pinning.
            _, workload = self.start_run("3", "sleep 600", "sleep")
            ctl("protect 3")
            time.sleep(12)  # Two thorough rounds.
            self.assertEqual((report("status")["state"], events()), ("protected", []))
            self.assertEqual(kernel.masks(1, workload), {1: {0, 1}, workload: {3}})
            self.assertEqual({file: value for file, value in kernel.settings().items()
                              if file.endswith("_list") and value != before["settings"][file]}, {})
            ctl("release")
            self.assertRestored(before)

    def test_tuned_may_come_and_go_during_a_protection(self):
        _, workload = self.start_run("3", "sleep 600", "sleep")
        with contextlib.ExitStack() as stack:
            stack.enter_context(tuned("2-3"))
            for step in (lambda: None, lambda: run("systemctl stop tuned")):
                step()
                time.sleep(7)
                self.assertEqual((report("status")["state"], os.sched_getaffinity(workload)),
                                 ("protected", {3}))


class Against(GuestCase):
    """The figures of the table in docs/internals/performance.md."""

    def setUp(self):
        super().setUp()
        # A busy cgroup's pressure is averaged on whichever CPU did so last, so by chance on the measured one.
        own = Path(kernel.cgroup_of("self").lstrip("/"))
        for cgroup in (own, *own.parents):
            self.set(kernel.CGROUPS / cgroup / "cgroup.pressure", "0")
        load_modules("network")
        near, far = sorted(set(os.listdir("/sys/class/net")) - {"lo"})
        self.addCleanup(run, f"ip address flush dev {near}")
        self.addCleanup(run, "ip netns delete far")
        self.addCleanup(run, f"ip -n far link set {far} netns 1")
        for step in ("netns add far", f"link set {far} netns far", f"address add 10.9.0.1/24 dev {near}",
                     f"link set {near} up", f"-n far address add 10.9.0.2/24 dev {far}",
                     f"-n far link set {far} up"):
            run(f"ip {step}")
        self.card = Path("/sys/class/net", near)

    def measure(self, name, spinner):
        """Interrupts and turns of other tasks a second, but for the tick. A soft IRQ follows one of those."""
        received = int((self.card / "statistics/rx_packets").read_text())
        loads = [self.start(load, lambda: os.sched_setaffinity(0, os.sched_getaffinity(1)),
                            stderr=subprocess.DEVNULL) for load in LOADS]
        time.sleep(8)
        cpu = report(f"monitor --cpus 3 --workload {spinner} --interruptions --duration {SECONDS}")["cpus"][0]
        self.assertEqual([load.poll() for load in loads], [None] * len(loads))
        self.assertGreater(int((self.card / "statistics/rx_packets").read_text()), received + 100)
        for load in loads:
            self.end(load)
        Path(f"/mnt/out/{name}.json").write_text(json.dumps(cpu))

        seconds, traced = cpu["interval_ns"] / 1e9, cpu["interruptions"]
        ticks, sources, soft = 0, Counter(), Counter()
        for tally in traced["causes"]:
            cause, rate = tally["cause"], tally["lengths"]["count"] / seconds
            if (cause["reason"] or "").startswith("tick"):
                ticks += rate
            elif cause["kind"] != "kernel-exit":
                label = " ".join([cause["description"] or cause["name"], *cause["functions"]])
                (soft if cause["kind"] == "soft-irq" else sources)[label] += rate
        figure(f"{name}: ownership {cpu['ownership']:.2%}; "
               f"{ticks:.2f} ticks and {sources.total():.2f} others a second")
        for group in (sources, soft):
            figure("    " + ", ".join(f"{source} {rate:.2f}" for source, rate in group.most_common(10)))
        self.assertEqual(traced["lost_events"], 0)
        return sources.total()

    def measure_pinned(self, name):
        spinner = self.start_named("taskset -c 3 core-shieldctl spin", "spinner")
        self.addCleanup(self.end, spinner)
        rate = self.measure(name, spinner.pid)
        self.end(spinner)
        return rate

    def test_with_isolcpus(self):
        self.assertIn("isolcpus=3", PARAMETERS)
        self.measure_pinned("isolcpus")

    def test_both_kinds_of_partition(self):
        # On the two emulated CPUs that are left, khugepaged can wait long enough to stall RCU.
        self.set("/sys/kernel/mm/transparent_hugepage/enabled", "never")
        for kind, how in (("root", ""), ("isolated", "pinned")):
            runner, threads = self.start_run("2-3", f"guest-load spread {how}", "guest-load")
            self.measure(kind, threads)
            self.assertEqual([each["balanced"] for each in report("status")["holders"]], [kind == "root"])
            self.end(runner)
            wait_for(lambda: not kernel.partitions(), "the release")

    def test_no_more_interruptions_than_tuned(self):
        if not BOOTED_FOR_TUNED:
            self.measure_pinned("nothing")
        runner, spinner = self.start_run("3", "core-shieldctl spin", "spinner")
        ours = self.measure("core-shield", spinner)
        self.end(runner)
        wait_for(lambda: not kernel.partitions(), "the release")
        with tuned("3"):
            theirs = self.measure_pinned("tuned")
        # Either count varies by its square root.
        self.assertLessEqual(ours, theirs + 2 * ((ours + theirs) / SECONDS) ** 0.5)
