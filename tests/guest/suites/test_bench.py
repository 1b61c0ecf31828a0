"""`bench` with real protection, real noise and real hyperfine."""

import json
import os
import shutil
import signal
import statistics
import subprocess
import tempfile
from pathlib import Path

import kernel
import users
from support import GuestCase, ctl, figure, report, run, wait_for

WORK = "guest-load work 300"


class BenchCase(GuestCase):
    def setUp(self):
        super().setUp()
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)
        self.folder.chmod(0o777)


class Bench(BenchCase):
    def test_exactly_the_runs_with_noise_are_marked_named_and_repeated(self):
        """The preparation wakes a rival before the runs that are to be disturbed."""
        daemons = run(["pgrep", "^(dbus-|polkitd|systemd-journal|systemd-logind)"]).stdout.split()
        for daemon in map(int, daemons):  # They would be noise too.
            self.addCleanup(os.sched_setaffinity, daemon, os.sched_getaffinity(daemon))
            os.sched_setaffinity(daemon, {0, 1, 2})
        noisy = {2: "cc1plus", 5: "backup", 6: "cc1plus"}
        script = f"cd {self.folder}; echo >>count; case $(wc -l <count) in "
        for number, name in noisy.items():
            if not (self.folder / name).exists():
                os.mkfifo(self.folder / name)
                self.start_named(f"taskset -c 3 guest-load on-call {self.folder / name}", name)
            script += f"{number}) echo >{name};; "
        found = json.loads(run(["core-shieldctl", "bench", "--json", "--no-protect", "--cpus=3", "-N",
                                "--runs=8",
                                f"--prepare=sh -c '{script} esac'", "guest-load work 500"]).stdout)
        result, = found["results"]
        figure([f"{each['wall_ns'] / 1e6:.0f}-{each['stolen_ns'] / 1e6:.1f}" for each in result["runs"]])
        marked = {number: (each["cause"], each["name"])
                  for number, each in enumerate(result["runs"], 1) if each["disturbed"]}
        # The emulator can stall inside a tick, which really disturbs that run.
        stalled = {number: why for number, why in marked.items() if why[0] == "irq"}
        self.assertLessEqual(len(stalled), 3)
        self.assertEqual(marked, stalled | {number: ("task", name) for number, name in noisy.items()})
        self.assertEqual((len(result["runs"]), len(result["times"]), result["protected"]),
                         (8 + len(marked), 8, False))

    def test_one_password_a_progress_bar_and_the_users_own_account(self):
        alice = users.local("alice")
        before = kernel.snapshot()
        terminal = users.Terminal(
            ["core-shieldctl", "bench", "--runs=4", "--against-unprotected", "--export-json",
             self.folder / "out",
             f"echo $(id -un) $(ls /sys/fs/cgroup | grep -c coreshield) >>{self.folder}/log; sleep 0.2"],
            alice).answer("alice\n")
        self.assertEqual(terminal.finish(), 0, terminal.screen)
        self.assertEqual(terminal.screen.count("Password:"), 1)
        self.assertRegex(terminal.screen, r"\[#+\.+\] Measuring: \d of 8, about \d+ s left")
        self.assertIn("With protection, the standard deviation of", terminal.screen)
        log = (self.folder / "log").read_text().replace("alice ", "").replace("\n", "")
        self.assertRegex(log, "^10011001+$")
        results = json.loads((self.folder / "out").read_text())["results"]
        self.assertEqual([each["protected"] for each in results], [True, False])
        self.assertRestored(before)

    def test_without_any_permission_it_still_times(self):
        self.assertIn("--no-protect", ctl("bench true", users.remote("bob"), status=3).stderr)
        self.assertIn("Stolen time was not measured",
                      ctl("bench --no-protect -r 2 true", users.remote("bob")).stdout)

    def test_core_comes_back_however_the_command_behaves(self):
        before = kernel.snapshot()
        for command, status, words in (("'exit 3'", 1, "failed with status 3"),
                                       ("--timeout 2s 'sleep 601'", 1, "reached the time-out of 2.00 s"),
                                       ("'yes | head -c 20M'", 0, "Measured on CPU 3, protected"),
                                       ("'setsid sleep 601 &'", 0, "left processes running")):
            done = ctl(f"bench --cpus 3 -r 2 {command}", status=status)
            self.assertIn(words, done.stdout + done.stderr)
            self.assertEqual(kernel.partitions(), [])
            run("pgrep -fx 'sleep 601'", status=1)
        self.assertRestored(before)

    def test_core_comes_back_however_it_is_stopped(self):
        before = kernel.snapshot()
        for stop in (signal.SIGINT, signal.SIGKILL):
            process = self.start("core-shieldctl bench --cpus 3 -N 'sleep 601'", stderr=subprocess.DEVNULL)
            wait_for(lambda: run("pgrep -fx 'sleep 601'", status=None).stdout, "the command")
            os.kill(process.pid, stop)
            if process.wait(60) == 1:
                self.assertEqual(kernel.partitions(), [])
            wait_for(lambda: not kernel.partitions() and run("pgrep -fx 'sleep 601'", status=None).returncode,
                     "the core")
        ctl("release")  # Waits for the helper to finish.
        self.assertRestored(before)

    def test_release_meanwhile_ends_it_and_an_earlier_protection_stays(self):
        process = self.start("core-shieldctl bench --cpus 3 -r 999 -N 'sleep 0.31'", text=True,
                             stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
        wait_for(lambda: run("pgrep -fx 'sleep 0.31'", status=None).stdout, "the command")
        ctl("release")
        self.assertIn("The benchmark lost CPU 3", process.communicate(timeout=60)[1])
        ctl("protect 3")
        self.assertTrue(report("bench --cpus 3 -r 2 true")["results"][0]["protected"])
        self.assertEqual(report("status")["cpus"], [3])
        self.assertIn("protected already", ctl("bench --no-protect --cpus 3 true", status=1).stderr)
        self.start_run("3", "sleep 600", "sleep")
        self.assertIn("would disturb", ctl("bench --cpus 3 true", status=1).stderr)

    def test_process_that_cannot_be_killed_is_named(self):
        program = self.folder / "as-root"
        shutil.copy("/usr/bin/setpriv", program)
        program.chmod(0o4755)
        for options in (f"'{program} --reuid 0 sleep 602 & sleep 1'",
                        f"--timeout 3s -N '{program} --reuid 0 sleep 602'"):
            told = ctl(f"bench --no-protect {options}", users.remote("bob"), status=1).stderr
            survivor = int(run("pgrep -fx 'sleep 602'").stdout)
            os.kill(survivor, signal.SIGKILL)
            self.assertIn(f"sudo kill {survivor}", told)

    def test_run_saves_what_its_command_met(self):
        options = f"run --cpus 3 --json-out {self.folder}/out --record {self.folder}/run.csrec"
        self.assertEqual(ctl(f"{options} -- sh -c '{WORK}; echo $0; exit 7' [a,b]", status=7).stdout,
                         "[a,b]\n")
        saved = json.loads((self.folder / "out").read_text())
        self.assertEqual((saved["exit_status"], saved["exceeded"]), (7, None))
        self.assertEqual(saved["cpus"][0]["stolen_ns"],
                         report(f"report {self.folder}/run.csrec")["cpus"][0]["stolen_ns"])
        ctl(f"{options} --budget longest=1ns -- {WORK}", status=4)
        self.assertEqual(json.loads((self.folder / "out").read_text())["exceeded"], ["longest"])


class BesideHyperfine(BenchCase):
    """A benchmark, and no test: its figure is a ratio within one boot."""

    def test_spread_under_bursty_load(self):
        """As a parallel build's phases: three programs on each CPU, which work and rest together."""
        for cpu in [0, 1, 2, 3] * 3:
            self.start(f"taskset -c {cpu} guest-load bursts 1")
        ratios = []
        for _ in range(3):
            run(f"hyperfine -N --runs 20 --warmup 1 --export-json {self.folder}/theirs '{WORK}'")
            theirs, = json.loads((self.folder / "theirs").read_text())["results"]
            ours, = report(f"bench -N --runs 20 --warmup 1 '{WORK}'")["results"]
            ratios.append(ours["stddev"] / theirs["stddev"])
            figure(f"ours {ours['mean']:.3f} ± {ours['stddev']:.4f} s (all {len(ours['runs'])} runs: ± "
                   f"{ours['all_runs']['stddev']:.4f}), "
                   f"hyperfine's {theirs['mean']:.3f} ± {theirs['stddev']:.4f} s")
        figure(f"ratio {statistics.median(ratios):.2f}, target 0.2")
        self.assertLessEqual(statistics.median(ratios), 0.2)
