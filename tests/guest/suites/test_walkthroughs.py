"""The commands of the manual's walk-throughs, run as they stand, have the effects that the pages promise.

Audio and the VM need the testing profile, and the rest any with four CPUs and no isolcpus.
"""

import os
import re
import unittest
from pathlib import Path

import kernel
import test_audio
import test_libvirt
import users
from support import (RULES, GuestCase, ctl, figure, holders, on, property_of, remove_saved_rules, report, run,
                     wait_for)

PAGES = Path("/opt/guest/docs/how-to")
needs_testing = unittest.skipUnless(kernel.ON_DISK, "only the testing profile has PipeWire and libvirt")


class Walkthrough(GuestCase):
    page = ""

    def commands(self, heading):
        """A shell that runs the one block of commands under that heading, and stops at a failure."""
        section = (PAGES / self.page).read_text().split(f"\n## {heading}\n")[1].split("\n## ")[0]
        block, = re.findall(r"^```sh\n(.*?)^```", section, re.MULTILINE | re.DOTALL)
        return ["sh", "-ec", block]

    def assertReleased(self, *tasks):
        self.assertEqual(kernel.partitions(), [])
        self.assertEqual([os.sched_getaffinity(task) for task in tasks], [{0, 1, 2, 3}] * len(tasks))


class Benchmark(Walkthrough):
    page = "benchmark.md"

    def setUp(self):
        """The benchmark prints its own CPUs, and those of a rival that is pinned to CPU 3."""
        super().setUp()
        self.rival = self.start_named("taskset -c 3 sleep 600", "sleep").pid
        benchmark = Path("benchmark")
        benchmark.write_text("#!/bin/sh\nexec awk '/^Cpus_allowed_list/ { printf \"[%s]\", $2 }' "
                             f"/proc/self/status /proc/{self.rival}/status\n")
        benchmark.chmod(0o755)
        self.addCleanup(benchmark.unlink)

    def with_password(self, heading):
        terminal = users.Terminal(self.commands(heading), users.remote("alice"))
        self.assertEqual(terminal.answer("alice\n").finish(), 0, terminal.screen)
        self.assertIn("[3][0-2]", terminal.screen)
        self.assertEqual((kernel.partitions(), on(self.rival, 3)), ([], True))
        return terminal.screen

    def job(self, budget, status):
        """In a service, as a runner would start it."""
        return run(["systemd-run", "--quiet", "--pipe", "--wait", "--collect", "--same-dir", "--uid=ci",
                    f"--setenv=NOISE_BUDGET={budget}", "sh", "job"], status=status)

    def test_in_a_terminal(self):
        self.assertIn("nohz_full", run(self.commands("Check the machine"), users.remote("alice")).stdout)
        terminal = users.Terminal(self.commands("Time a command"), users.remote("alice")).answer("alice\n")
        self.assertEqual((terminal.finish(), "CPU 3, protected" in terminal.screen), (0, True),
                         terminal.screen)
        self.with_password("Run the benchmark")
        self.assertRegex(self.with_password("Measure the noise"),
                         r"(?s)longest.*stolen.*switches.*Within budget")

    def test_as_a_ci_job(self):
        run("useradd --system ci")
        self.addCleanup(run, "userdel --force ci")
        Path("job").write_text(self.commands("Run it as a CI job")[-1])  # systemd would expand its variables.
        self.addCleanup(run, "rm -f job results.txt")
        self.job("longest=10s", status=3)

        packaged = Path("/usr/share/doc/core-shield")
        if not packaged.exists():  # The guest has a plain install.
            packaged.symlink_to("/usr/local/share/doc/core-shield")
            self.addCleanup(packaged.unlink)
        run(self.commands("Prepare a CI runner"))
        self.addCleanup((RULES / "50-core-shield.rules").unlink)
        wait_for(lambda: ctl("status", lambda: users.become("ci"), status=None).returncode == 0,
                 "polkit to read the rule")
        self.job("longest=10s", status=0)
        self.assertEqual(Path("results.txt").read_text(), "[3][0-2]")
        self.assertIn("too noisy", self.job("longest=1ns", status=4).stderr)
        self.assertFalse(Path("results.txt").exists())
        self.assertEqual((kernel.partitions(), on(self.rival, 3)), ([], True))


@needs_testing
class Audio(Walkthrough):
    page = "audio.md"

    def follow(self, heading):
        desktop = ["env", "USER=alice", "XDG_RUNTIME_DIR=/run/user/2001"]
        return run([*desktop, *self.commands(heading)], users.local("alice")).stdout

    def test_the_audio_thread_alone_gets_the_cpu(self):
        users.local("alice")
        self.allow("alice", "change-rules", "trace")  # In place of her password.
        units = "pipewire pipewire-pulse"
        run("systemctl start rtkit-daemon")
        run(f"{test_audio.USER} start {units}")
        self.addCleanup(run, f"{test_audio.USER} stop pipewire.socket pipewire-pulse.socket {units}")
        self.addCleanup(remove_saved_rules)
        wait_for(lambda: re.search(r"data-loop\.0 +\d +(FF|RR)", self.follow("Find the audio thread")),
                 "a real-time thread")

        self.assertIn("PipeWire processed no audio.", self.follow("Find the cause"))
        self.follow("Give it a CPU")
        wait_for(lambda: on(test_audio.loop_of("pipewire"), 3), "the thread to be admitted")
        run(f"{test_audio.USER} restart {units}")
        loop = test_audio.loop_of("pipewire")
        wait_for(lambda: on(loop, 3), "the new thread to be admitted")
        main = int(run(f"{test_audio.USER} show --value -p MainPID pipewire").stdout)
        self.assertEqual((on(main, 0, 1, 2), on(test_audio.loop_of("pipewire-pulse"), 0, 1, 2)), (True, True))

        shown = self.follow("Check the result")
        self.assertRegex(shown, r"Workload: .*data-loop\.0.*CPU 3")
        self.assertRegex(shown, r"(?m)^  Interruptions  ")

        self.follow("Undo it")
        wait_for(lambda: not kernel.partitions(), "the release")
        self.assertReleased(main, loop)


class ServiceOrVm(Walkthrough):
    page = "service-or-vm.md"

    def setUp(self):
        super().setUp()
        self.addCleanup(remove_saved_rules)

    def follow(self, heading):
        return run(self.commands(heading)).stdout

    def test_service(self):
        main = self.start_service("trader", "Type=exec\nExecStart=core-shieldctl spin")
        rival = self.start_named("taskset -c 2-3 sleep 600", "sleep").pid
        self.assertRegex(self.follow("Choose the cores"), r"Pinned there now.*\n.*sleep")
        self.assertReleased(main)

        self.follow("Try it with a service")
        self.assertEqual(kernel.masks(main, rival), {main: {2, 3}, rival: {0, 1}})
        run("taskset -c 3 true", status=1)
        shown = self.follow("Check the result")
        self.assertIn("Workload: the unit trader.service", shown)
        self.assertRegex(shown, r"taskset +root +refused")
        ownership = max(map(float, re.findall(r"Ownership +([\d.]+)%", shown)))
        figure(f"ownership {ownership}%")
        self.assertGreater(ownership, 90)  # An emulated tick is slow.
        self.follow("End the trial")
        self.assertReleased(main)

        self.follow("Make it permanent for a service")
        wait_for(lambda: on(main, 2, 3), "the service to be admitted")
        run("systemctl restart trader")
        main = int(property_of("trader", "MainPID"))
        wait_for(lambda: on(main, 2, 3), "the restarted service to be admitted")
        self.follow("Remove the rules")
        self.assertReleased(main)

    def start_vm(self):
        """Paused, as it has nothing to boot. Returns its process and its two vCPU threads."""
        run("virsh start web --paused")
        vm, = report("vms")["vms"]
        return vm["pid"], *(vcpu["tid"] for vcpu in vm["vcpus"])

    @needs_testing
    def test_vm(self):
        test_libvirt.setUpModule()
        Path("web.xml").write_text(test_libvirt.DOMAIN.format("").replace("desk_vm-1", "web"))
        run("virsh define web.xml")
        self.addCleanup(run, "virsh undefine web")
        self.addCleanup(run, "virsh destroy web", status=None)

        def is_admitted():
            return [os.sched_getaffinity(thread) for thread in threads] == [{0, 1}, {2}, {3}]

        threads = self.start_vm()
        self.assertIn("web", self.follow("Try it with a VM"))
        self.assertTrue(is_admitted(), holders())
        self.assertRegex(self.follow("Check the result"), r"Workload: .*web")
        self.follow("End the trial")
        self.assertReleased(*threads)

        self.follow("Make it permanent for a VM")
        wait_for(is_admitted, "the VM to be admitted")
        run("virsh destroy web")
        threads = self.start_vm()
        wait_for(is_admitted, "the restarted VM to be admitted")
        self.follow("Remove the rules")
        self.assertReleased(*threads)
