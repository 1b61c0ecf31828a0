"""A cause goes into a loop that knows nothing of Core Shield, and must come out as that of its misses."""

import json
import re
from collections import Counter
from pathlib import Path

import kernel
from loops import LoopCase, delays, logged_cycles, main_part
from support import ctl, figure, report, run, wait_for

SECONDS = 10  # For over 50 misses.


class Causes(LoopCase):
    def test_calm_run_has_no_miss(self):
        ctl("protect 3")
        summary = self.watch("guest-loop calm 5")
        deadlines = summary["deadlines"]
        figure(f"{deadlines['cycles']} cycles, the longest {deadlines['worst_ns'] / 1e6:.1f} ms")
        self.assertEqual(deadlines["missed"], 0)
        self.assertEqual([cycle for cycle in summary["logged"].values() if cycle.missed], [])
        self.assertGreater(deadlines["cycles"], 300)

    def test_task(self):
        self.start_named("taskset -c 3 guest-loop rival", "rival")
        miss = self.assertExplains(f"guest-loop calm {SECONDS}", "task", "rival")[0]
        rival = main_part(miss)["actor"]
        self.assertEqual((rival["policy"], rival["priority"], miss["thread"]["policy"]),
                         ("SCHED_FIFO", 95, "SCHED_OTHER"))

    def test_own_thread(self):
        miss = self.assertExplains(f"guest-loop thread {SECONDS}", "own-thread", "mixer")[0]
        self.assertEqual(main_part(miss)["actor"]["priority"], 20)

    def test_lock_whose_holder_sleeps(self):
        miss = self.assertExplains(f"guest-loop lock {SECONDS}", "lock", "holder")[0]
        self.assertEqual(main_part(miss)["holder_delays"][0]["name"], "sleep")

    def test_lock_whose_holder_is_preempted_on_an_unwatched_cpu(self):
        misses = self.assertExplains(f"guest-loop inversion {SECONDS}", "lock", "holder")
        held_up = [main_part(miss)["holder_delays"][0] for miss in misses]
        self.assertGreaterEqual([(each["cause"], each["name"]) for each in held_up].count(("own-thread",
                                                                                           "hog")),
                                0.95 * len(misses), held_up[:2])

    def test_page_faults(self):
        self.assertExplains(f"guest-loop faults {SECONDS}", "page-fault", stall="hypervisor")

    def test_io_through_a_pipe(self):
        self.assertExplains(f"guest-loop pipe {SECONDS}", "io")

    def test_own_work(self):
        self.assertExplains(f"guest-loop work {SECONDS}", "own-work", stall="hypervisor")

    def test_loop_on_a_timerfd(self):
        self.assertExplains(f"guest-loop timerfd+pipe {SECONDS}", "io")

    def test_loop_that_catches_up_misses_each_deadline_meanwhile(self):
        """Older kernels set the CPU's timer for a time that has passed. The emulator then runs the other
        CPUs for some milliseconds, and no timer is late that would show it."""
        misses = self.misses_of(f"guest-loop catch-up+lock {SECONDS}", fewest=100)
        self.assertCauses(misses, "lock", "holder", stall="own-work")
        self.assertGreaterEqual([miss["cause"] for miss in misses].count("lock"), 0.85 * len(misses))

    def test_cpu_max(self):
        self.assertExplains("systemd-run -q --scope -p CPUQuota=10% -p CPUQuotaPeriodSec=200ms "
                            f"guest-loop little-work {SECONDS + 2}", "throttled", "cpu.max")

    def test_real_time_limit(self):
        """Newer kernels hold real-time threads back only for an ordinary one that is starved."""
        self.start_spinner()
        done = ctl("monitor --cpus 3 --json --deadline 30ms -- guest-loop real-time 20 30")
        misses = self.assertFindsMisses(json.loads(done.stdout)["deadlines"], logged_cycles(done.stderr), 10)
        self.assertCauses(misses, "throttled", "real-time limit")

    def test_irq(self):
        with delays("in_handler", 100, 70):
            miss = self.assertExplains(f"guest-loop calm {SECONDS}", "irq")[0]
        self.assertEqual(main_part(miss)["interrupt"]["name"], kernel.TICK_ROW)

    def test_waking_from_idle(self):
        with delays("leaving_idle", 100, 70):
            self.assertExplains(f"guest-loop calm {SECONDS}", "idle-exit")

    def test_hypervisor(self):
        """The host really stops the emulator. About one stop in twenty falls into a handler or the loop's few
        instructions, and nothing in the guest can tell it from them."""
        stalls = Path("/mnt/out/stalls")
        stalls.touch()
        self.addCleanup(stalls.unlink)
        causes = Counter(miss["cause"] for miss in self.misses_of(f"guest-loop calm {SECONDS + 2}"))
        self.assertGreaterEqual(causes["hypervisor"], 0.85 * causes.total())
        self.assertLessEqual(causes.keys(), {"hypervisor", "irq", "idle-exit", "own-work"})


class Disk(LoopCase):
    """It needs the hardware profile."""

    def test_io_on_a_slow_disk(self):
        run("insmod /opt/guest/virtio_blk.ko")
        self.addCleanup(run, "rmmod virtio_blk")
        wait_for(Path("/dev/vda").exists, "the disk")
        slowed = "systemd-run -q --scope -p 'IOReadIOPSMax=/dev/vda 20'"
        self.assertExplains(f"{slowed} guest-loop disk {SECONDS}", "io", "disk")


class Peers(LoopCase):
    """It needs the testing profile."""

    def setUp(self):
        super().setUp()
        self.start_named("taskset -c 3 guest-loop rival", "rival")

    def test_cyclictest(self):
        """It times only its wake-ups, and is blind to a rival that comes while it is awake. A long interval
        makes that rare."""
        done = ctl("monitor --cpus 3 --json --deadline 50ms -- "
                   f"cyclictest --quiet --verbose --affinity=3 --mainaffinity=0 --priority 80 "
                   f"--interval 10000 -D {SECONDS}")
        latencies = [int(us) * 1000 for us in re.findall(r"^ +0: +\d+: +(\d+)$", done.stderr, re.MULTILINE)]
        theirs = [ns for ns in latencies if ns > 50e6]
        deadlines = json.loads(done.stdout)["deadlines"]
        ours = [miss["length_ns"] for miss in deadlines["misses"]]
        figure(f"{deadlines['cycles']} cycles and {len(ours)} misses; cyclictest {len(latencies)} and "
               f"{len(theirs)}; {sum(ours) / sum(theirs):.2%} of their length")
        self.assertGreater(len(theirs), 40)
        self.assertAlmostEqual(len(ours), len(theirs), delta=0.02 * len(theirs))
        self.assertAlmostEqual(sum(ours), sum(theirs), delta=0.05 * sum(theirs))
        self.assertGreaterEqual([main_part(miss)["name"] for miss in deadlines["misses"]].count("rival"),
                                0.95 * len(ours))

    def test_probe_with_a_period(self):
        found = report("probe --cpus 3 --period 2ms --priority 80 --threshold 50ms --duration 5")
        long = sum(bucket["count"] for bucket in found["latencies"]["buckets"] if bucket["from_ns"] > 50e6)
        deadlines = found["deadlines"]
        figure(f"{long} long latencies, and {deadlines['missed']} misses")
        self.assertGreater(long, 20)
        self.assertAlmostEqual(deadlines["missed"], long, delta=1)
        self.assertAlmostEqual(deadlines["worst_ns"], found["latencies"]["max_ns"], delta=5e6)
        self.assertEqual(deadlines["causes"][0]["part"]["name"], "rival")
