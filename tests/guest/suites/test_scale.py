"""The helper on a machine with many threads, or with a slow user database."""

import os
import re
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

import kernel
from support import (SAVED_RULES, Monitor, call, ctl, figure, helper_pid, remove_saved_rules, report, run,
                     wait_for)
from test_bad_day import Caller
from test_lightness import TracedCase


class Crowd(TracedCase):
    @contextmanager
    def crowd_of(self, threads):
        run("systemctl set-property --runtime guest-job.service TasksMax=infinity")
        crowd = self.start(f"guest-load threads {threads}")
        wait_for(lambda: len(os.listdir(f"/proc/{crowd.pid}/task")) == threads, "the threads")
        yield
        self.end(crowd)

    def system_calls_during(self, step):
        buffer = self.start_ftrace({"raw_syscalls/sys_enter": "id >= 0"}, kernel.masks(helper_pid()))
        (buffer / "tracing_on").write_text("1")
        step()
        (buffer / "tracing_on").write_text("0")
        return sum(int(count) for stats in buffer.glob("per_cpu/*/stats")
                   for count in re.findall(r"^(?:entries|overrun): (\d+)", stats.read_text(), re.MULTILINE))

    def protect_among(self, threads):
        with self.crowd_of(threads):
            calls = self.system_calls_during(lambda: call("Protect", "aubb 1 3 false false"))
            ctl("release")
        return calls

    def test_system_calls_of_a_protect_grow_with_the_threads_and_no_faster(self):
        Monitor(self, "--cpus 2")
        _, few, some, many = map(self.protect_among, (2, 2, 200, 2000))  # The first loads programs.
        figure(f"system calls with 2, 200 and 2,000 threads: {few}, {some}, {many}")
        self.assertTrue(few < some < many)
        self.assertLess((many - some) / 1800, 1.25 * (some - few) / 198)

    def idle_minute_among(self, threads):
        with self.crowd_of(threads):
            self.start("taskset -c 1 true").wait()  # Any request has the helper count the threads anew.
            time.sleep(15)
            return self.system_calls_during(lambda: time.sleep(60))

    def test_idle_cost_does_not_grow_with_the_threads(self):
        ctl("protect 3")
        ctl("rules admit --cpus 3 --user bob /usr/bin/sleep")
        self.addCleanup(remove_saved_rules)
        Monitor(self, "--cpus 3")
        few, many = map(self.idle_minute_among, (500, 5000))
        figure(f"system calls in an idle minute with 500 and 5,000 threads: {few}, {many}")
        self.assertLess(max(few, many), 1.5 * min(few, many))

    def test_samples_and_answers_keep_coming_during_a_protect(self):
        subscriber = Caller(self, "subscriber")
        for threads in (500, 5000):
            with self.crowd_of(threads):
                subscriber.go().report()
                began, meanwhile = time.monotonic(), 0
                protect = self.start("core-shieldctl protect 3", stdout=subprocess.DEVNULL,
                                     stderr=subprocess.DEVNULL)
                while protect.poll() is None:
                    under_way = bool(kernel.partitions())
                    meanwhile += under_way and '"state" s "unprotected"' in call("Status", "b false").stdout
                    time.sleep(0.2)
                heard, took = subscriber.go().report(), time.monotonic() - began
                ctl("release")
            figure(f"{threads} threads: {heard['samples']} samples in {took:.1f} s, with a pause of at most "
                   f"{heard['longest']:.1f} s; {meanwhile} answers after the partition was made")
            self.assertEqual(protect.returncode, 0)
            self.assertLess(heard["longest"], took / 2)
        self.assertGreater(meanwhile, 0)


class SlowUsers(TracedCase):
    def test_nothing_waits_for_the_user_database(self):
        nsswitch = Path("/etc/nsswitch.conf")
        self.addCleanup(nsswitch.write_text, nsswitch.read_text() if nsswitch.exists() else "")
        nsswitch.write_text("passwd: files slow\n")
        self.addCleanup(remove_saved_rules)
        ctl("protect 3")
        ctl("rules admit --cpus 3 --user bob /usr/bin/true")  # That loads the programs of rules.
        subscriber = Caller(self, "subscriber")
        adding = self.start("core-shieldctl rules admit --cpus 3 --user faraway /usr/bin/sleep",
                            stdout=subprocess.DEVNULL)
        time.sleep(2)
        ctl("protect 1")
        self.assertIsNone(adding.poll())
        self.assertEqual(adding.wait(), 0)
        time.sleep(7)  # By now the name is being looked up again.
        sleeper = self.start_named("setpriv --reuid 4321 sleep 60", "sleep")
        self.assertEqual(os.sched_getaffinity(sleeper.pid), {3})
        self.assertEqual([rule["problem"] for rule in report("rules")["rules"]], ["", ""])
        heard = subscriber.go().report()
        figure(f"{heard['samples']} samples, with a pause of at most {heard['longest']:.1f} s")
        self.assertLess(heard["longest"], 5)

        # While one name is awaited, another user's program is still admitted at its start.
        self.end(sleeper)
        ctl("rules admit --cpus 3 --user root /usr/bin/nproc")
        SAVED_RULES.write_text(SAVED_RULES.read_text().replace("faraway", "farther"))
        time.sleep(3)
        self.assertEqual(run("nproc").stdout.strip(), "1")
