"""Saved rules protect at boot, and admit a user's program whenever it starts."""

import os
import shutil
from pathlib import Path

import kernel
import users
from support import UNIT, GuestCase, ctl, helper_pid, report, run, wait_for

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
        self.addCleanup(self.remove_rules)

    def remove_rules(self):
        FILE.unlink(missing_ok=True)
        self.assertEqual(report("rules")["rules"], [])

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
