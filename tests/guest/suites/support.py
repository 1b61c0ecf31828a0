"""Running the product and its loads, and cleaning up after them."""

import json
import os
import re
import shlex
import signal
import subprocess
import time
import unittest
from pathlib import Path

import kernel

UNIT = "core-shield-helper.service"
HELPER = ["org.coreshield.Helper1", "/org/coreshield/Helper1", "org.coreshield.Helper1"]
STRESS = "stress -q -c 5 -i 2 -m 1 --vm-bytes 128M"
JOURNAL = Path("/run/core-shield/journal.json")
RULES = Path("/etc/polkit-1/rules.d")
SAVED_RULES = Path("/etc/core-shield/rules.toml")


def run(command, user=None, status=0):
    """`user` is a function that turns a new process into that user's."""
    words = shlex.split(command) if isinstance(command, str) else command
    done = subprocess.run(words, preexec_fn=user, stdin=subprocess.DEVNULL, capture_output=True,
                          start_new_session=True, text=True, timeout=120)
    assert status is None or done.returncode == status, (
        f"{command}: exit status {done.returncode}, not {status}\n{done.stdout}{done.stderr}")
    return done


def ctl(arguments, user=None, status=0):
    return run(f"core-shieldctl {arguments}", user, status)


def report(arguments, user=None):
    return json.loads(ctl(f"{arguments} --json", user).stdout)


def call(method, arguments, user=None, status=0):
    return run(["busctl", "--timeout=100", "call", *HELPER, method, *arguments.split()], user, status)


def load_modules(group):
    for module in sorted(Path("/opt/guest", group).iterdir()):
        run(f"insmod {module}", status=None)  # An earlier test may have loaded it.


def load_kvm():
    """It needs the kvm or the testing profile."""
    load_modules("kvm")
    wait_for(Path("/dev/kvm").exists, "KVM")


def events():
    return [event["id"] for event in report("status")["events"]]


def holders():
    """How each protected CPU is held, and by which cgroup."""
    return {cpu: (each["held_by"], each["cgroup"]) for each in report("status")["holders"]
            for cpu in each["cpus"]}


def on(tid, *cpus):
    return os.sched_getaffinity(tid) == set(cpus)


def property_of(unit, name):
    return run(f"systemctl show --value -p {name} {unit}").stdout.strip()


def helper_pid():
    return int(run(f"systemctl show --value -p MainPID {UNIT}").stdout)


def wait_for(condition, what):
    deadline = time.monotonic() + 90
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.1)
    return value


def remove_saved_rules():
    if SAVED_RULES.exists():
        SAVED_RULES.chmod(0o644)
        SAVED_RULES.write_text("version = 1\n")  # A file that is just gone has five seconds of grace.
        assert report("rules")["rules"] == []
        SAVED_RULES.unlink()


def fill(folder):
    """Leaves no room on its disk, and returns the file that took it."""
    run(f"dd if=/dev/zero of={folder}/filler", status=1)
    return Path(folder, "filler")


def figure(text):
    """Shows a measured figure in the test's output."""
    print(f"\n    {text} ", end="", flush=True)


def task(cpu, pid):
    rows = [row for row in cpu["tasks"] if row["pid"] == pid]
    assert len(rows) == 1, f"process {pid} is not listed once: {cpu['tasks']}"
    return rows[0]


class Monitor:
    """`core-shieldctl monitor`, from when it says that it is watching until `stop`."""

    def __init__(self, case, arguments, user=None):
        self.process = case.start(f"core-shieldctl monitor --json {arguments}", user,
                                  stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
        self.notes = ""
        while "Watching" not in (line := self.process.stderr.readline()):
            assert line, f"monitor ended: {self.notes}"
            self.notes += line

    def stop(self):
        self.process.send_signal(signal.SIGINT)
        return json.loads(self.process.communicate(timeout=90)[0])


class GuestCase(unittest.TestCase):
    maxDiff = None

    def setUp(self):
        # The guest reads its files through this device. Here it stands for a disk on another CPU.
        if not kernel.ON_DISK:
            kernel.steer_irq("virtio0-requests", "0")
        self.addCleanup(self.leave_nothing_protected)

    def leave_nothing_protected(self):
        if kernel.partitions():
            ctl("release")
        self.assertEqual(kernel.leftovers(), [])

    def assertRestored(self, before):
        """Tasks that have come or gone since the snapshot do not count."""
        now = kernel.snapshot()
        changes = {
            (part, key): (before[part].get(key), now[part].get(key))
            for part in now for key in before[part].keys() | now[part].keys()
            if before[part].get(key) != now[part].get(key)
            and (part in ("cgroups", "settings") or key in before[part] and key in now[part])
        }
        self.assertEqual(changes, {})

    def assertLessonHolds(self, findings):
        """Of the JSON of a lab."""
        baseline, unshielded, shielded = steps = findings["steps"]
        figure(", ".join(f"{step['step']} {step['ownership']:.2%} (estimated "
                         f"{step['estimated_ownership']:.2%})" for step in steps))
        self.assertLess(unshielded["ownership"], 0.30)
        self.assertGreater(shielded["ownership"], baseline["ownership"] - 0.02)
        self.assertGreater(unshielded["stolen_ns"], 10 * unshielded["estimated_stolen_ns"])
        self.assertEqual({row["name"] for row in shielded["total"]["tasks"] if not row["kernel"]},
                         {"lab-spinner"})
        self.assertGreater(shielded["rivals_cpu_ns"], 0.5 * shielded["total"]["interval_ns"])
        self.assertGreater(shielded["refused_attempts"], 0)

    def start(self, command, user=None, **options):
        """A background process. It and its children are killed after the test."""
        words = shlex.split(command) if isinstance(command, str) else command
        options.setdefault("stdin", subprocess.DEVNULL)
        process = subprocess.Popen(words, preexec_fn=user, start_new_session=True, **options)
        self.addCleanup(self.end, process)
        return process

    @staticmethod
    def end(process):
        try:
            os.killpg(process.pid, signal.SIGKILL)
        except ProcessLookupError:
            pass
        with process:
            pass

    def start_named(self, command, name, user=None):
        process = self.start(command, user)
        wait_for(lambda: kernel.name_of(process.pid) == name, f"{name} to start")
        return process

    def start_pair(self, user=None):
        """A process of two threads. The second is `hot`."""
        pair = self.start("guest-load pair", user)
        pair.hot = kernel.wait_for_thread(pair.pid, "hot")
        return pair

    def start_spinner(self, cpu=3):
        spinner = self.start_named(f"core-shieldctl spin --cpus {cpu}", "spinner")
        wait_for(lambda: os.sched_getaffinity(spinner.pid) == {cpu}, "the spinner to pin itself")
        return spinner

    def start_run(self, cpus, command, name, user=None):
        """`core-shieldctl run`, and the PID of its command once that is called `name`."""
        runner = self.start(f"core-shieldctl run --cpus {cpus} -- {command}", user)

        def started():
            self.assertIsNone(runner.poll())
            return [pid for pid in kernel.children_of(runner.pid) if kernel.name_of(pid) == name]

        return runner, wait_for(started, f"{name} to start")[0]

    def start_askers(self, command, count):
        """Gives a function that ends them, and sums their requests and their turns on the core."""
        askers = [self.start(command, stdout=subprocess.PIPE, text=True) for _ in range(count)]
        wait_for(lambda: all(kernel.name_of(each.pid) == "asker" for each in askers), "them to ask")

        def finish():
            for asker in askers:
                asker.terminate()
            return map(sum, zip(*(map(int, each.communicate()[0].split()) for each in askers)))

        return finish

    def let_real_time_tasks_hog(self):
        """Left alone, the kernel throttles them at a moment that a test cannot foresee."""
        self.set("/proc/sys/kernel/sched_rt_runtime_us", "-1")

    def set(self, file, value):
        """Changes a setting of the kernel, for this test."""
        before = Path(file).read_text()
        chosen = re.search(r"\[(\w+)\]", before)
        self.addCleanup(Path(file).write_text, chosen[1] if chosen else before)
        Path(file).write_text(value)

    def open_bus(self):
        """The quickstart's private bus, for a guest without one. It lasts until its input is closed."""
        bus = self.start(["private-bus.sh", "sh", "-c", "echo $DBUS_SYSTEM_BUS_ADDRESS; cat"],
                         stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        os.environ["DBUS_SYSTEM_BUS_ADDRESS"] = bus.stdout.readline().strip()
        self.addCleanup(os.environ.pop, "DBUS_SYSTEM_BUS_ADDRESS")
        self.addCleanup(bus.wait, 90)
        self.addCleanup(bus.stdin.close)
        return bus

    def small_disk(self, folder):
        Path(folder).mkdir(exist_ok=True)
        run(f"mount -t tmpfs -o size=64k,mode=755 small {folder}")
        self.addCleanup(run, f"umount --lazy {folder}")
        return Path(folder)

    def add_service(self, name, settings):
        unit = Path(f"/run/systemd/system/{name}.service")
        unit.write_text(f"[Unit]\nDefaultDependencies=no\nStartLimitIntervalSec=0\n[Service]\n{settings}\n")
        self.addCleanup(unit.unlink)
        self.addCleanup(run, f"systemctl stop {name}")

    def start_service(self, name, settings):
        """Returns its main process."""
        self.add_service(name, settings)
        run(f"systemctl start {name}")
        return int(property_of(name, "MainPID"))

    def add_saved_rule(self, rule):
        self.addCleanup(remove_saved_rules)
        self.assertEqual([each["problem"] for each in report(f"rules {rule}")["rules"] if each["problem"]],
                         [])

    def add_pinned_service(self):
        unit = Path("/run/systemd/system/pinned.service")
        unit.write_text("[Service]\nExecStart=sleep 600\nCPUAffinity=3\n")
        self.addCleanup(unit.unlink)

    def allow(self, user, *actions):
        """A polkit rule that spares `user` the password, for this test."""
        ids = json.dumps([f"org.coreshield.{action}" for action in actions])
        rule = (f"polkit.addRule(function (action, subject) {{ if (subject.user == '{user}' && "
                f"{ids}.indexOf(action.id) >= 0) return polkit.Result.YES; }});")
        self.add_rule(f"10-{user}.rules", rule)

    def add_rule(self, name, text):
        (RULES / name).write_text(text)
        self.addCleanup(run, "systemctl restart polkit")
        self.addCleanup((RULES / name).unlink)
        run("systemctl restart polkit")  # It would notice by itself, but not say when.

    def configure_helper(self, settings):
        """Restarts the helper with more [Service] settings, for this test."""
        drop_in = Path(f"/run/systemd/system/{UNIT}.d/test.conf")
        drop_in.parent.mkdir(parents=True, exist_ok=True)
        drop_in.write_text(f"[Service]\n{settings}\n")
        # A pattern may match nothing, and a test may remove the unit.
        for step in ("systemctl daemon-reload", f"systemctl stop {UNIT}*"):
            run(step)
            self.addCleanup(run, step)
        self.addCleanup(drop_in.unlink, missing_ok=True)
