"""However the helper ends, everything can be undone."""

import os
import signal
import subprocess
from pathlib import Path

import kernel
from support import (JOURNAL, UNIT, GuestCase, ctl, events, figure, helper_pid, holders, on, report, run,
                     wait_for)
from write_faults import draft_of

PROTECT = "protect 3 --shallow-idle --slow-vmstat"
CGROUP_FILES = ("cgroup.type cgroup.procs cgroup.threads cgroup.subtree_control "
                "cpuset.cpus cpuset.cpus.exclusive cpuset.cpus.partition").split()
RECOVER = "/usr/local/libexec/core-shield-helper --recover"


def is_protected():
    return report("status")["cpus"] == [3]


class Bystanders(GuestCase):
    def setUp(self):
        super().setUp()
        for cpus in ("1", "1,3", "3"):
            self.sleeper = self.start_named(f"taskset -c {cpus} sleep 6000", "sleep").pid
        self.desk = self.start_service("desk", "Type=exec\nExecStart=sleep 6000")
        self.pair = self.start_pair()
        os.sched_setaffinity(self.pair.pid, {2})
        self.before = kernel.snapshot()

    def protect_and_admit(self):
        ctl(PROTECT)
        ctl(f"admit --cpus 3 --pid {self.sleeper}")
        ctl(f"admit --cpus 3 --tid {self.pair.hot}")

    def admit_desk(self):
        ctl("protect 3")
        ctl("admit --cpus 3 --unit desk")

    def killed_at(self, call, number, command):
        report("status")
        helper = helper_pid()
        home = kernel.CGROUPS / kernel.cgroup_of(os.getpid())[1:]
        holder = home / "coreshield-cpus"
        cgroups = [kernel.CGROUPS / "coreshield_3.slice", home.parent, home, holder,
                   home.parent / "coreshield-anchor",
                   home.parent / "desk.service",
                   *(holder / f"workload-{id}" for id in (self.sleeper, self.pair.hot))]
        files = [draft_of(JOURNAL), *kernel.setting_files(),
                 *(cgroup / name for cgroup in cgroups for name in CGROUP_FILES)]
        only = [f"--trace-path={Path(file).resolve()}" for file in files] if call == "write" else []
        workers = [f"--attach={tid}" for tid in kernel.masks(helper) if tid != helper]
        tracer = self.start(["strace", "-o", "/dev/null", *workers, *only,
                             f"--trace={call}", f"--inject={call}:signal=KILL:when={number}"],
                            stderr=subprocess.PIPE, text=True)
        for _ in workers:
            self.assertIn("attached", tracer.stderr.readline())
        finished = ctl(command, status=None).returncode == 0
        tracer.terminate()
        tracer.wait()
        if not finished:
            wait_for(lambda: helper_pid() not in (0, helper), "a new helper")
        return not finished

    def assertUndone(self, newborn):
        self.assertRestored(self.before)
        self.assertEqual(os.sched_getaffinity(newborn.pid), self.before["masks"][os.getpid()])
        self.assertFalse(JOURNAL.exists())
        self.end(newborn)


class Kills(Bystanders):
    """strace kills the helper as it is about to make its first change, then its second, and so on."""

    def setUp(self):
        # eBPF programs end with the helper, and loading them anew would take most of the time. So
        # there is no guard, and a workload that needs one makes the state partial. Takeovers has the guard.
        self.configure_helper("RestartSec=0\nTemporaryFileSystem=/sys/kernel/btf")
        super().setUp()

    def kill_at_every_step(self, command, prepare, survives=lambda: True):
        steps = {}
        for call in ("write", "sendmsg", "mkdir", "rmdir", "sched_setaffinity"):
            for number in range(1, 4 if call == "sched_setaffinity" else 200):  # Those are all alike.
                prepare()
                with self.subTest(call=call, number=number):
                    killed = self.killed_at(call, number, command)
                    newborn = self.start_named("sleep 600", "sleep")
                    for protection in report("status")["protections"]:
                        self.assertRegex(protection["problem"], "^$|^The guard is not in force")
                    self.assertTrue(survives())
                    ctl("release")
                    self.assertUndone(newborn)
                if not killed:
                    break
                steps[call] = number
            else:
                self.assertEqual(call, "sched_setaffinity", "the command never got to its end")
        figure(f"killed before each of: {steps}")
        self.assertGreater(steps["write"], 1)

    def test_protect(self):
        self.kill_at_every_step(PROTECT, lambda: None)

    def test_admit(self):
        self.kill_at_every_step(f"admit --cpus 3 --tid {self.pair.hot}", lambda: ctl("protect 3"),
                                is_protected)

    def test_handover_between_a_partition_and_the_guard(self):
        self.kill_at_every_step(f"admit --cpus 3 --pid {self.sleeper}", self.admit_desk,
                                lambda: os.sched_getaffinity(self.desk) == {3})

    def test_withdraw(self):
        self.kill_at_every_step("withdraw --unit desk", self.admit_desk, is_protected)

    def test_release(self):
        self.kill_at_every_step("release", self.protect_and_admit)


class Takeovers(Bystanders):
    """A few of those kills with the eBPF programs loaded, where the next helper must bring the guard back."""

    def setUp(self):
        self.configure_helper("RestartSec=0")
        super().setUp()

    def share_the_core(self):
        """Between two units, so that the guard holds it on every kernel."""
        self.admit_desk()
        ctl(f"admit --cpus 3 --pid {self.sleeper}")

    def kill_at(self, call, number, command):
        self.assertTrue(self.killed_at(call, number, command), f"it made no {call} number {number}")
        self.assertEqual(report("status")["state"], "protected")

    def assertHeldAndUndone(self, by, *workloads):
        """`workloads` are all that may have the core."""
        self.assertEqual((holders()[3][0], "restart" in events()), (by, True))
        everyone = kernel.masks(1, self.desk, self.sleeper, self.pair.pid)
        self.assertEqual({tid: mask for tid, mask in everyone.items() if 3 in mask},
                         dict.fromkeys(workloads, {3}))
        intruder = self.start("taskset -c 3 true", stderr=subprocess.DEVNULL)
        self.assertEqual(intruder.wait(60), 1)
        mixed = self.start_named("taskset -c 1,3 sleep 600", "sleep")
        wait_for(lambda: on(mixed.pid, 1), "the trim")
        listed = {row["pid"]: row["outcome"] for row in report("intruders")["intruders"]}
        self.assertEqual((listed.get(intruder.pid), listed.get(mixed.pid)), ("refused", "trimmed"))
        run(f"taskset -pc 3 {workloads[0]}")  # The guard knows its workloads again.
        newborn = self.start_named("sleep 600", "sleep")
        ctl("release")
        self.assertUndone(newborn)

    def test_admission_under_the_guard(self):
        self.share_the_core()
        self.kill_at("sched_setaffinity", 1, f"admit --cpus 3 --tid {self.pair.hot}")
        self.assertHeldAndUndone("guard", self.desk, self.sleeper)

    def test_handover_to_the_guard(self):
        self.admit_desk()
        self.kill_at("write", 4, f"admit --cpus 3 --pid {self.sleeper}")
        self.assertHeldAndUndone(kernel.IN_PLACE, self.desk)

    def test_withdrawal_under_the_guard(self):
        self.share_the_core()
        ctl(f"admit --cpus 3 --tid {self.pair.hot}")
        self.kill_at("rmdir", 1, f"withdraw --tid {self.pair.hot}")
        self.assertHeldAndUndone("guard", self.desk, self.sleeper)


class Cycles(Bystanders):
    def test_fifty(self):
        for _ in range(50):
            ctl(PROTECT)
            newborn = self.start_named("sleep 600", "sleep")
            ctl("release")
            self.assertUndone(newborn)


class Recovery(Bystanders):
    def crash(self):
        self.configure_helper("Restart=no")
        self.protect_and_admit()
        self.assertIn("Stop it first", run(RECOVER, status=1).stderr)
        os.kill(helper_pid(), signal.SIGKILL)
        wait_for(lambda: helper_pid() == 0, "the helper's end")

    def test_undoes_everything_with_no_bus(self):
        self.crash()
        newborn = self.start_named("sleep 600", "sleep")
        hidden = ["unshare", "--mount", "sh", "-c", f"mount -t tmpfs none /run/dbus && exec {RECOVER}"]
        self.assertEqual(run(hidden).stdout, "Released CPU 3.\n")
        self.assertUndone(newborn)
        self.assertEqual(run(RECOVER).stdout, "There was nothing to release.\n")
        ctl("protect 3")

    def test_damaged_journal_is_kept_and_the_core_is_freed(self):
        self.crash()
        self.addCleanup(kernel.restore, self.before)
        JOURNAL.write_text("{")
        self.assertIn("--recover", ctl("release", status=1).stderr)
        run(f"systemctl stop {UNIT}")
        self.assertIn("journal.json.damaged", run(RECOVER, status=1).stderr)
        self.assertEqual((kernel.partitions(), Path(f"{JOURNAL}.damaged").read_text()), ([], "{"))
        self.assertEqual(kernel.name_of(self.sleeper), "sleep")
        run("taskset -c 3 true")
