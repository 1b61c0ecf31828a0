"""Saved rules protect at boot, and admit a user's program whenever it starts."""

import os
import shutil
import signal
import sys
import time
from pathlib import Path

import kernel
import users
from support import UNIT, GuestCase, ctl, figure, helper_pid, remove_saved_rules, report, run, wait_for

FILE = Path("/etc/core-shield/rules.toml")
PROGRAM = Path("/opt/trader")
PROTECT = 'version = 1\n\n# For the desk.\n[[protect]]\ncpus = "3"\n'


def bob():
    users.become("bob")


def is_admitted(tid):
    return os.sched_getaffinity(tid) == {3}


def install(path):
    """As a package manager does it: a new file takes the old one's name."""
    os.rename(shutil.copy(shutil.which("guest-load"), f"{path}.new"), path)


class Rules(GuestCase):
    def setUp(self):
        super().setUp()
        install(PROGRAM)
        self.addCleanup(remove_saved_rules)

    def test_program_is_admitted_by_user_and_file_and_after_an_upgrade(self):
        early = self.start(f"{PROGRAM} wake", bob)
        ctl("rules protect 3")
        ctl(f"rules admit --cpus 3 --user bob {PROGRAM}")
        self.assertTrue(is_admitted(early.pid))

        install("/tmp/trader")
        strangers = [self.start(f"{PROGRAM} wake", lambda: users.become("alice")),
                     self.start("/tmp/trader wake", bob)]
        install(PROGRAM)
        upgraded = self.start(f"{PROGRAM} wake", bob)
        wait_for(lambda: is_admitted(upgraded.pid), "the new version")
        self.assertEqual([is_admitted(each.pid) for each in strangers], [False, False])

        self.assertEqual([rule["kind"] for rule in report("rules remove 1")["rules"]], ["admit"])
        self.assertEqual(kernel.partitions(), [])
        self.assertIn("waits for a protection of CPU 3", ctl("rules").stdout)
        ctl("protect 3")
        wait_for(lambda: is_admitted(upgraded.pid), "the rule to apply again")

    def test_thread_is_admitted_as_it_takes_its_name(self):
        ctl("rules protect 3")
        ctl(f"rules admit --cpus 3 --user bob --thread hot {PROGRAM}")
        stranger = self.start_pair(bob)
        pair = self.start(f"{PROGRAM} pair 3", bob)
        hot = kernel.wait_for_thread(pair.pid, "hot")
        wait_for(lambda: is_admitted(hot), "the thread")
        self.assertEqual((os.sched_getaffinity(pair.pid), is_admitted(stranger.hot)), ({0, 1, 2}, False))

    def add_pinning_program(self, options=""):
        pinner = shutil.copy(shutil.which("taskset"), "/opt/pinner")
        ctl(f"rules admit --cpus 3 --user bob {options} {pinner}")
        return f"{pinner} -c 3"

    def test_program_is_on_its_core_from_its_first_instruction(self):
        ctl("rules protect 3")
        pinner = self.add_pinning_program()
        for _ in range(3):
            run(f"{pinner} true", bob)
        run(f"{pinner} true", lambda: users.become("alice"), status=1)

    def test_daemon_that_becomes_its_user_is_on_its_core_from_the_start(self):
        ctl("rules protect 3")
        ctl(f"rules admit --cpus 3 --user bob {sys.executable}")
        python = [sys.executable, "-S", "-c"]
        impostor = self.start([*python, "import time; time.sleep(600)"])
        self.assertTrue(is_admitted(impostor.pid))
        wait_for(lambda: not is_admitted(impostor.pid), "one that stays root to lose the core")
        daemon = self.start([*python, "import os, time; os.sched_setaffinity(0, {3}); os.setuid(2002); "
                             "time.sleep(600)"])
        self.assertFalse(is_admitted(self.start([*python, "import time; time.sleep(600)"]).pid))
        time.sleep(12)  # Longer than its trial.
        self.assertEqual((daemon.poll(), is_admitted(daemon.pid)), (None, True))

    def test_program_starts_with_the_helper_frozen_or_killed(self):
        """The kernel ends the wait, and its clock says when."""
        ctl("rules protect 3")
        pinner = self.add_pinning_program()
        for trouble in ("stop the helper", "stop both", "kill"):
            helper = helper_pid()
            wait_for(lambda: run(f"{pinner} true", bob, status=None).returncode == 0, "the gate")
            gate, = kernel.children_of(helper)
            stopped = [helper, gate] if trouble == "stop both" else [helper]
            for pid in stopped:
                os.kill(pid, signal.SIGKILL if trouble == "kill" else signal.SIGSTOP)
            began = time.monotonic()
            program = self.start(["/opt/pinner", "1", "true"], bob)
            figure(f"{trouble}: started after {time.monotonic() - began:.2f} s")
            self.assertEqual(program.wait(60), 0)
            if trouble != "kill":
                os.kill(helper, signal.SIGCONT)
        wait_for(lambda: helper_pid() not in (0, helper), "a new helper")

    def test_cores_on_demand(self):
        before = kernel.snapshot()
        pinner = self.add_pinning_program("--while-running")
        self.assertEqual(kernel.partitions(), [])
        for _ in range(2):
            program = self.start_named(f"{pinner} sleep 600", "sleep", bob)
            wait_for(lambda: report("status")["state"] == "protected", "the protection")
            self.assertTrue(is_admitted(program.pid))
            run("taskset -c 3 true", status=1)
            self.end(program)
            wait_for(lambda: report("status")["state"] == "unprotected", "the release")
        remove_saved_rules()
        self.assertRestored(before)

    def test_withdrawn_program_stays_off_until_it_starts_again(self):
        ctl("rules protect 3")
        ctl(f"rules admit --cpus 3 --user bob {PROGRAM}")
        first = self.start(f"{PROGRAM} wake", bob)
        wait_for(lambda: is_admitted(first.pid), "it")
        ctl(f"withdraw --pid {first.pid}")
        second = self.start(f"{PROGRAM} wake", bob)
        time.sleep(6)  # A look at every process comes in this time.
        self.assertEqual((is_admitted(first.pid), is_admitted(second.pid)), (False, True))

    def test_protect_rules_follow_what_stands_in_their_way(self):
        switch = Path("/sys/devices/system/cpu/cpu3/online")
        self.addCleanup(kernel.restore, kernel.snapshot())
        self.addCleanup(switch.write_text, "1")
        switch.write_text("0")
        FILE.parent.mkdir(exist_ok=True)
        FILE.write_text('version = 1\n[[protect]]\ncpus = "2-3"\n[[protect]]\ncpus = 3\n')
        self.assertIn("offline", ctl("rules").stdout)
        switch.write_text("1")
        wait_for(lambda: report("status")["cpus"] == [2, 3], "the rule to be tried again")
        ctl("rules remove 1")
        self.assertEqual(report("status")["cpus"], [3])
        ctl("rules remove 1")

        self.start_run("3", "sleep 600", "sleep")
        ctl("rules protect 3")
        ctl("rules remove 1")
        self.assertEqual(kernel.partitions(), [])

    def test_workload_outlives_edits_of_its_protection(self):
        FILE.parent.mkdir(exist_ok=True)
        FILE.write_text(PROTECT)
        ctl("rules")
        workload = self.start_named("sleep 600", "sleep").pid
        ctl(f"admit --cpus 3 --pid {workload}")
        FILE.write_text(PROTECT.replace('"3"', '"3-33"'))
        wait_for(lambda: "Rule 1 (protect CPUs 3-33) is not in effect" in ctl("status").stdout, "the note")
        FILE.write_text("")  # A slow editor.
        self.assertEqual((len(report("rules")["rules"]), report("status")["cpus"]), (1, [3]))
        FILE.write_text(PROTECT.replace('"3"', '"2-3"'))
        wait_for(lambda: report("status")["cpus"] == [2, 3], "it to grow")
        FILE.write_text(PROTECT + 'options = "slow-vmstat"')
        wait_for(lambda: kernel.settings()["/proc/sys/vm/stat_interval"] == "120", "the option")
        self.assertEqual((is_admitted(workload), report("status")["cpus"]), (True, [3]))

        self.assertIn("overlaps rule 1", ctl("rules protect 2-3", status=1).stderr)
        ctl("release")
        self.assertIn("released by hand", ctl("rules").stdout)
        self.assertEqual(report("rules protect 3 --slow-vmstat")["rules"][0]["problem"], "")

    def test_rules_apply_at_boot_and_when_the_file_is_written(self):
        wanted = Path("/usr/local/lib/systemd/system/multi-user.target.wants")
        units = " ".join(link.resolve(strict=True).name for link in wanted.iterdir())
        self.addCleanup(run, f"systemctl stop {units}")
        run(f"systemctl stop {UNIT}")
        FILE.parent.mkdir(exist_ok=True)
        run(f"systemctl start {units}")
        self.assertEqual(helper_pid(), 0)  # With no rules, a boot costs nothing.
        FILE.write_text(PROTECT)
        wait_for(kernel.partitions, "the edit to apply")

        run(f"systemctl stop {units} {UNIT}")
        self.assertEqual(kernel.partitions(), [])
        run(f"systemctl start {units}")
        wait_for(kernel.partitions, "the boot's protection")

    def test_broken_file_is_reported_kept_and_outlived_by_the_last_good_rules(self):
        FILE.parent.mkdir(exist_ok=True)
        FILE.write_text(PROTECT)
        ctl(f"rules admit --cpus 3 {PROGRAM}")
        self.assertTrue(FILE.read_text().startswith(PROTECT))
        broken = PROTECT + "cpu = 2\n"
        FILE.write_text(broken)
        for restart in (False, True):
            if restart:
                run(f"systemctl stop {UNIT}")
            listing = ctl("rules", status=1)
            self.assertIn(f'{FILE}, line 6: [[protect]] has no key "cpu"', listing.stderr)
            self.assertEqual(len(listing.stdout.splitlines()), 2)
            self.assertEqual(report("status")["cpus"], [3])
        for change in ("protect 2", "remove 1"):
            self.assertIn("line 6", ctl(f"rules {change}", status=1).stderr)
        self.assertEqual(FILE.read_text(), broken)
        self.assertIn("line 6", ctl("status").stdout)

    def test_file_that_others_can_write_is_not_trusted(self):
        FILE.parent.mkdir(exist_ok=True)
        draft = Path(f"{FILE}.draft")
        draft.write_text(PROTECT)
        draft.chmod(0o666)
        draft.rename(FILE)
        self.assertIn("others than root", ctl("rules", status=1).stderr)
        self.assertEqual(kernel.partitions(), [])

    def test_bad_rules_are_refused(self):
        for request, words in (
            (f"admit --cpus 3 --user nobody-at-all {PROGRAM}", "no user"),
            ("admit --cpus 3 /opt/guest/demo", "is a script"),
            (f"admit --cpus 3 --thread a-name-of-sixteen {PROGRAM}", "at most 15 bytes"),
            ("admit --cpus 3 /no/such/file", "no program"),
            ("protect 0-3", "rest of the system"),
            ("remove 1", "no rule 1"),
        ):
            self.assertIn(words, ctl(f"rules {request}", status=2).stderr)
        self.allow("bob", "protect", "admit-own", "watch")
        ctl("rules protect 3", bob, status=3)
        self.assertFalse(FILE.exists())
