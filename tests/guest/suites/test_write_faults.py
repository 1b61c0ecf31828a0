"""What the helper and the lab store survives a full disk, and any write, sync or rename that fails."""

import json
import signal
import subprocess
from pathlib import Path

import kernel
from support import JOURNAL, UNIT, GuestCase, ctl, figure, fill, helper_pid, report, run, wait_for
from write_faults import draft_of, each_fault

RULES = Path("/etc/core-shield/rules.toml")
COPY = Path("/var/lib/core-shield/last-good-rules.toml")
INTRUDERS = Path("/run/core-shield/intruders.json")
LOG = Path("/tmp/strace.log")


def text_of(file):
    return file.read_text() if file.exists() else None


class RulesCase(GuestCase):
    def setUp(self):
        super().setUp()
        self.addCleanup(run, f"systemctl stop {UNIT}")
        for file in (RULES, COPY):
            self.addCleanup(file.unlink, missing_ok=True)


class FullDisk(RulesCase):
    def test_last_good_rules(self):
        run(f"systemctl stop {UNIT}")
        self.small_disk(COPY.parent)
        ctl("rules admit --cpus 3 sleep")
        before = RULES.read_text()
        filler = fill(COPY.parent)
        self.assertIn("No space left on device. The rules were not changed",
                      ctl("rules protect 2", status=1).stderr)
        self.assertEqual((RULES.read_text(), COPY.read_text(), report("status")["cpus"]),
                         (before, before, []))
        RULES.write_text(before + "# by hand\n")
        wait_for(lambda: "out of date" in ctl("status").stdout, "the warning")
        filler.unlink()
        wait_for(lambda: COPY.read_text() == RULES.read_text(), "the copy to catch up")
        wait_for(lambda: "out of date" not in ctl("status").stdout, "the warning to go")


class Helper(RulesCase):
    def fail_in_turn(self, files, act, check):
        """`check` is given what `act` returned, and whether a call was made to fail."""
        faults = []

        def attempt(fault):
            report("status")  # It may have exited.
            strace = self.start([*fault.strace(*map(draft_of, files)), "-p", str(helper_pid())],
                                stderr=subprocess.PIPE, text=True)
            self.assertIn("attached", strace.stderr.readline())
            result = act()
            strace.send_signal(signal.SIGINT)
            strace.wait()
            faults.extend(fault.hits()[:1])
            with self.subTest(fault):
                check(result, bool(fault.hits()))

        each_fault(LOG, attempt)
        figure(f"{len(faults)} faults")
        self.assertGreaterEqual(len(faults), 3 * len(files))

    def test_rules_and_their_copy(self):
        ctl("rules admit --cpus 3 sleep")
        before = RULES.read_text()

        def check(done, failed):
            self.assertEqual((done.returncode != 0, RULES.read_text() == before), (failed, failed))
            wait_for(lambda: text_of(COPY) == RULES.read_text(), "the copy to agree")
            RULES.write_text(before)
            wait_for(lambda: text_of(COPY) == before, "the copy to agree again")

        self.fail_in_turn((RULES, COPY), lambda: ctl("rules admit --cpus 3 cat", status=None), check)

    def test_journal(self):
        before = kernel.snapshot()
        ctl("protect 2")

        refused = []

        def check(done, failed):
            """The last fault may hit a later round of upkeep, which tries again."""
            protected = [each["cpus"] for each in json.loads(JOURNAL.read_text())["protections"]]
            self.assertTrue(failed or done.returncode == 0, done.stderr)
            self.assertEqual(report("status")["cpus"], [2] if done.returncode else [2, 3])
            self.assertEqual((protected[0], done.returncode or protected[1]), ([2], done.returncode or [3]))
            refused.append(done.returncode)
            ctl("release 3")
            self.assertEqual(report("status")["cpus"], [2])

        self.fail_in_turn((JOURNAL,), lambda: ctl("protect 3", status=None), check)
        self.assertGreaterEqual(sum(refused), 9)
        ctl("release")
        self.assertRestored(before)

    def test_intruders(self):
        """No command waits for this file, so it is written again."""
        def listed():
            return len(json.loads(text_of(INTRUDERS) or '{"intruders": []}')["intruders"])

        def act():
            earlier = listed()
            run("taskset -c 3 true", status=1)
            wait_for(lambda: listed() != earlier or "INJECTED" in LOG.read_text(), "it to be saved")
            return earlier

        def check(earlier, _):
            self.assertGreaterEqual(listed(), earlier)
            wait_for(lambda: listed() == earlier + 1, "it to be saved after all")

        run(f"systemctl stop {UNIT}")
        INTRUDERS.unlink(missing_ok=True)
        ctl("protect 3")
        self.fail_in_turn((INTRUDERS,), act, check)


class Lab(GuestCase):
    def test_page(self):
        """Its recording goes the way of monitor's, which a native test covers."""
        page = Path("/tmp/lab.html")
        lab = ["core-shieldctl", "lab", "--cpus", "3", "--duration", "2", "--html", str(page)]
        run(lab)
        faults = []

        def attempt(fault):
            before = page.read_bytes()
            done = run([*fault.strace(page, draft_of(page), follow=False), *lab], status=None)
            faults.extend(fault.hits()[:1])
            self.assertEqual(done.returncode != 0, bool(fault.hits()), done.stderr)
            self.assertIn(before, [file.read_bytes() for file in Path("/tmp").glob("lab.html*")])
            self.assertIn("Ownership", done.stdout)

        each_fault(LOG, attempt)
        figure(f"{len(faults)} faults")
        self.assertGreaterEqual(len(faults), 4)
