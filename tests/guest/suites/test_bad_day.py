"""One helper lives through one trouble after another, and serves alice throughout."""

import json
import os
import pwd
import subprocess
import time
from collections import Counter
from pathlib import Path

import kernel
import users
from support import GuestCase, Monitor, ctl, figure, helper_pid, report, run, wait_for


class Caller:
    """A role of callers.py."""

    def __init__(self, case, role, user=None):
        self.process = case.start(f"python3 -B {Path(__file__).with_name('callers.py')} {role}", user,
                                  stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        case.assertEqual(self.process.stdout.readline(), "ready\n")

    def go(self):
        print(file=self.process.stdin, flush=True)
        return self

    def report(self):
        return json.loads(self.process.stdout.readline())


def total(reports, key):
    return sum((Counter(each[key]) for each in reports), Counter())


class BadDay(GuestCase):
    def test_bad_day(self):
        # At the seat, alice may watch. So may bob, by a rule, but he knows no password for the rest.
        self.allow("bob", "watch")
        self.bob, self.mallory = users.remote("bob"), users.remote("mallory")
        work = self.start_named("sleep 3000", "sleep")
        ctl("protect 3")
        ctl(f"admit --cpus 3 --pid {work.pid}")
        self.helper = helper_pid()
        tracer = Monitor(self, "--cpus 3 --interruptions --starts")
        honest = Caller(self, "honest", users.local("alice"))
        outsiders = [Caller(self, "outsider", user) for user in (self.mallory, users.remote("alice"))]
        descriptors = kernel.descriptors(self.helper)

        for trouble in (self.crowd, self.prompts, self.wrong_calls, self.huge_calls, self.short_lives,
                        self.affinity_storm, self.polkit_restarts):
            began = time.monotonic()
            outcome = trouble()
            served = honest.go().report()
            peak_kib = kernel.memory_kib(self.helper, "VmHWM")
            figure(f"{trouble.__name__} ({time.monotonic() - began:.0f} s): {outcome}; alice got "
                   f"{served['answers']}, the slowest in {served['longest']:.1f} s; peak {peak_kib} KiB")
            with self.subTest(trouble.__name__):
                self.assertEqual(list(served["answers"]), ["done"])
                self.assertLess(peak_kib * 1024, 60e6)
                self.assertEqual(helper_pid(), self.helper)
                status = report("status")
                self.assertEqual((status["state"], status["cpus"]), ("protected", [3]))
                self.assertEqual(len(status["protections"][0]["admitted"]), 1)
                self.assertEqual(os.listdir("/etc/core-shield"), [])

        for outsider in outsiders:
            heard = outsider.go().report()
            figure(f"an outsider got {heard}")
            self.assertEqual(heard["signals"], {})
            self.assertNotIn("done", heard["answers"])
        self.assertGreater(tracer.stop()["cpus"][0]["interval_ns"], 0)
        wait_for(lambda: kernel.descriptors(self.helper) <= descriptors, "the descriptors to be closed")

    def crowd(self):
        """Between them, these two users ask for every place that there is to wait in."""
        crowds = [Caller(self, "crowd 50", user) for user in (self.bob, None)]
        reports = [crowd.report() for crowd in [crowd.go() for crowd in crowds]]
        answers, subscribed = total(reports, "answers"), total(reports, "subscribed")
        self.assertEqual((answers["done"], subscribed["done"], subscribed["LimitExceeded"]), (100, 63, 37))
        time.sleep(15)  # They read no more.
        for crowd in crowds:
            self.end(crowd.process)
        return dict(answers)

    def prompts(self):
        for _ in range(3):  # Each finds the places of the last one free.
            caller = Caller(self, "prompted 6", self.bob)
            self.assertEqual(caller.go().report(), {"prompts": 4, "answers": {"LimitExceeded": 2}})
            time.sleep(2)
            self.end(caller.process)
        caller = Caller(self, "prompted 4", self.bob)
        caller.go().report()
        self.assertEqual(caller.go().report()["answers"], {"NotAuthorized": 4})
        return "12 abandoned, 4 closed without a password"

    def wrong_calls(self):
        callers = [Caller(self, "wrong 5000", user) for user in (self.bob, self.mallory)]
        answers = total([caller.report() for caller in [caller.go() for caller in callers]], "answers")
        self.assertEqual((answers.total(), answers["done"], answers["NoReply"]), (10_000, 0, 0))
        self.assertGreater(answers["AccessDenied"], 0)  # The bus's answer to a call with a descriptor.
        return dict(answers)

    def huge_calls(self):
        answers = Caller(self, "huge", self.mallory).go().report()["answers"]
        self.assertEqual(answers, ["LimitExceeded"] * 3 + ["InvalidArgs"])
        return answers

    def short_lives(self):
        self.assertEqual(self.start("guest-load churn 20000").wait(), 0)
        found = report("intruders")
        self.assertEqual(len(found["intruders"]), 1000)
        return f"{found['lost_events']} intruders beyond the list's 1,000"

    def affinity_storm(self):
        storms = [self.start("guest-load storm", user) for user in (self.bob, self.mallory)]
        time.sleep(20)
        rows = [row for row in report("intruders")["intruders"] if row["pid"] in [s.pid for s in storms]]
        self.assertEqual(len(rows), 2)
        for storm in storms:
            self.end(storm)
        return f"{sum(row['count'] for row in rows)} attempts"

    def polkit_restarts(self):
        caller = Caller(self, "prompted 4", self.bob)
        caller.go().report()
        for _ in range(3):
            run("systemctl restart polkit")
            time.sleep(4)
        self.assertEqual(caller.go().report()["answers"], {"NotAuthorized": 4})
        return "3 times, once in mid-prompt"


class Insistence(GuestCase):
    def test_user_who_asks_in_vain_reaches_the_limit_alone(self):
        """Under emulation, polkit denies more slowly than the limit refills. So a quick one stands in."""
        run("systemctl stop polkit")
        Caller(self, "denier", lambda: os.setuid(pwd.getpwnam("polkitd").pw_uid))
        mallory = users.remote("mallory")
        answers = Caller(self, "insistent", mallory).go().report()["answers"]
        figure(answers)
        self.assertEqual(answers.keys(), {"NotAuthorized", "LimitExceeded"})
        self.assertGreaterEqual(answers["NotAuthorized"], 100)
        self.assertIn("policy does not allow", ctl("protect 2", users.remote("bob"), status=3).stderr)
        time.sleep(1)
        self.assertIn("policy does not allow", ctl("protect 2", mallory, status=3).stderr)

    def test_each_user_has_one_question_at_polkit(self):
        """So nobody waits there behind another user's flood."""
        run("systemctl stop polkit")
        polkit = Caller(self, "listener", lambda: os.setuid(pwd.getpwnam("polkitd").pw_uid))
        Caller(self, "crowd 20", users.remote("mallory")).go()
        wait_for(lambda: polkit.go().report()["questions"], "the first question")
        Caller(self, "honest", users.local("alice"))
        self.assertEqual(polkit.go().report()["questions"], 2)
