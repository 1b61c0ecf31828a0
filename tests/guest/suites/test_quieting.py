"""IRQs, workqueues, kernel threads and the watchdog leave a protected core, and come back."""

import json
import os
import signal
import socket
import threading
import time
import unittest
from pathlib import Path

import kernel
import users
from support import JOURNAL, UNIT, GuestCase, ctl, events, helper_pid, load_modules, report, run, wait_for


def irqs_on_core():
    return [path for path, value in kernel.settings().items()
            if path.endswith("_list") and 3 in kernel.cpus_in(value) and not kernel.is_fixed(path)]


def kernel_threads_on_core():
    return [tid for tid in kernel.movable_kernel_threads() if 3 in kernel.masks(tid)[tid]]


def crash_and_recover():
    run(f"systemctl mask --runtime {UNIT}")
    os.kill(helper_pid(), signal.SIGKILL)
    run(f"systemctl stop {UNIT}")
    run("/usr/local/libexec/core-shield-helper --recover")
    run(f"systemctl unmask --runtime {UNIT}")


class Network(GuestCase):
    def add_device(self, name):
        load_modules("network")
        queues = "numtxqueues 2 numrxqueues 2"
        run(f"ip link add {name} {queues} type veth peer {name}-peer {queues}")
        self.addCleanup(run, f"ip link delete {name}")
        return f"/sys/class/net/{name}/queues"

    def test_each_mask_is_journalled_and_undone(self):
        queues = self.add_device("near")
        own_and_quiet = {f"{queues}/rx-0/rps_cpus": ("a", "2"), f"{queues}/rx-1/rps_cpus": ("8", "7"),
                         f"{queues}/tx-0/xps_cpus": ("c", "4"), f"{queues}/tx-1/xps_cpus": ("8", "0"),
                         "/sys/devices/virtual/workqueue/writeback/cpumask": ("e", "6"),
                         "/proc/sys/kernel/timer_migration": ("0", "1")}
        for file, (own, _) in own_and_quiet.items():
            self.set(file, own)
        before = kernel.snapshot()
        for end in (lambda: ctl("release"), crash_and_recover):
            self.assertEqual(report("protect 3")["state"], "protected")
            now = kernel.settings()
            self.assertEqual({file: (before["settings"][file], now[file]) for file in own_and_quiet},
                             own_and_quiet)
            journalled = {each["knob"]["path"] for each in json.loads(JOURNAL.read_text())["settings"]}
            self.assertLessEqual(own_and_quiet.keys(), journalled)
            end()
            self.assertRestored(before)

    def test_device_that_comes_later_is_moved_off_and_given_back(self):
        ctl("protect 3")
        mask = Path(self.add_device("late"), "rx-0/rps_cpus")
        mask.write_text("c")
        wait_for(lambda: mask.read_text() == "4\n" and events() == ["newcomer"], "the next round")
        run("ip link set late name renamed")
        self.addCleanup(run, "ip link set renamed name late")
        ctl("release")
        self.assertEqual(Path("/sys/class/net/renamed/queues/rx-0/rps_cpus").read_text(), "c\n")


class Quieting(GuestCase):
    def test_preview_lists_what_protect_then_changes(self):
        irq = kernel.steer_irq("virtio1-requests", "3")
        before = kernel.snapshot()
        options = "3 --shallow-idle --slow-vmstat"
        plan = report(f"protect {options} --dry-run", lambda: users.become("mallory"))
        self.assertRestored(before)
        self.assertIn(f"Move IRQ {irq} (virtio1-requests) from 3 to 0-2.",
                      [change["summary"] for change in plan["changes"]])

        self.assertNotEqual(kernel_threads_on_core(), [])
        ctl(f"protect {options}")
        now = kernel.settings()
        changed = [path for path in now if now[path] != before["settings"][path]]
        listed = [each for each in plan["changes"] if each["id"] not in ("partition", "guard", "threads")]
        stuck = [path for path in now if path.endswith("_list") and 3 in kernel.cpus_in(now[path])]
        self.assertEqual(len(changed) + len(stuck), len(listed), (changed, stuck, listed))
        self.assertEqual(irqs_on_core(), [])
        self.assertEqual([now[path] for path in kernel.FIXED_SETTINGS[:7]],
                         ["7", "7", "0-2", "120", "2", "7", "1"])
        self.assertEqual(kernel_threads_on_core(), [])
        ctl("release")
        self.assertRestored(before)

    def test_preview_warns_of_services_that_lose_the_core(self):
        self.add_pinned_service()
        self.start_named("systemd-run --quiet --scope --unit docker-abc taskset -c 2-3 sleep 600", "sleep")
        warnings = {note["id"]: note["summary"] for note in report("protect 3 --dry-run")["warnings"]}
        self.assertIn("pinned.service has CPUAffinity=3", warnings["service"])
        self.assertIn("docker-abc.scope", warnings["container"])
        self.assertIn("pinned.service", ctl("protect 3").stderr)

    def test_option_that_the_machine_lacks_changes_nothing(self):
        before = kernel.snapshot()
        self.assertIn("no such governor", ctl("protect 3 --performance", status=1).stderr)
        self.assertRestored(before)

    def test_setting_changed_meanwhile_is_left_alone(self):
        self.addCleanup(kernel.restore, kernel.snapshot())
        kernel.steer_irq("virtio1-requests", "2-3")
        ctl("protect 3 --slow-vmstat")
        irq = kernel.steer_irq("virtio1-requests", "1")
        Path("/proc/sys/vm/stat_interval").write_text("300")
        ctl("release")
        now = kernel.settings()
        self.assertEqual((now[f"/proc/irq/{irq}/smp_affinity_list"], now["/proc/sys/vm/stat_interval"]),
                         ("1", "300"))

    def test_tool_that_keeps_moving_an_irq_is_not_fought(self):
        self.addCleanup(kernel.steer_irq, "virtio1-requests", "0")
        ctl("protect 3")
        for _ in range(3):
            kernel.steer_irq("virtio1-requests", "3")
            wait_for(lambda: not irqs_on_core(), "the IRQ to leave")
        kernel.steer_irq("virtio1-requests", "3")
        wait_for(lambda: report("status")["state"] == "partial", "the helper to back off")
        self.assertRegex(report("status")["protections"][0]["problem"], r"keeps changing IRQ \d+ \(virtio1")
        self.assertEqual(len(irqs_on_core()), 1)
        kernel.steer_irq("virtio1-requests", "1")
        wait_for(lambda: report("status")["state"] == "protected", "the conflict to end")


class Irqbalance(GuestCase):
    def setUp(self):
        super().setUp()
        self.addCleanup(kernel.restore, kernel.snapshot())
        self.addCleanup(JOURNAL.unlink, missing_ok=True)  # It remembers the lifted ban.
        self.addCleanup(run, f"systemctl stop irqbalance {UNIT}")
        run("systemctl start irqbalance")

    @staticmethod
    def banned():
        pid = run("systemctl show --value -p MainPID irqbalance").stdout.strip()
        path = Path(f"/run/irqbalance/irqbalance{pid}.sock")
        wait_for(path.exists, "irqbalance's socket")
        with socket.socket(socket.AF_UNIX) as peer:
            peer.setsockopt(socket.SOL_SOCKET, socket.SO_PASSCRED, 1)
            peer.connect(str(path))
            peer.send(b"setup")
            return int(peer.recv(4096).split()[-1].rstrip(b"\0"), 16)

    def test_irqs_stay_off_and_a_restart_is_noticed(self):
        wait_for(lambda: any(kernel.settings()[path] == "3" for path in irqs_on_core()), "it to use CPU 3")
        ctl("protect 3")
        deadline = time.monotonic() + 30
        while time.monotonic() < deadline:
            self.assertEqual((irqs_on_core(), report("status")["state"]), ([], "protected"))
            time.sleep(0.5)
        self.assertEqual((self.banned(), events()), (8, []))

        run("systemctl restart irqbalance")
        wait_for(lambda: "irqbalance" in events() and self.banned() == 8, "the new one to be told")
        wait_for(lambda: not irqs_on_core(), "the IRQs to be off")
        run(f"systemctl stop {UNIT}")  # The next helper sees a ban that has been lifted already.
        ctl("protect 3")

        pid = int(run("systemctl show --value -p MainPID irqbalance").stdout)
        os.kill(pid, signal.SIGSTOP)
        threading.Timer(5, os.kill, (pid, signal.SIGCONT)).start()
        ctl("release")
        wait_for(lambda: self.banned() == 0, "the ban to end")


@unittest.skipUnless(kernel.SMT, "needs the hardware profile")
class Hardware(GuestCase):
    def test_split_core_is_warned_of(self):
        self.assertIn("Protect 2-3 to have whole cores", ctl("protect 3").stderr)
        ctl("release")
        self.assertEqual(ctl("protect 2-3").stderr, "")

    def test_new_device_keeps_off_and_its_managed_irq_is_listed(self):
        before = kernel.settings()
        ctl("protect 3")
        run("insmod /opt/guest/virtio_blk.ko")
        self.addCleanup(run, "rmmod virtio_blk")

        def managed():
            return [note for note in report("status")["remaining"] if "the kernel manages" in note["summary"]]

        [note] = wait_for(managed, "the queue to be listed")
        self.assertIn("virtio2-req.", note["summary"])
        self.assertIn("isolcpus=managed_irq,3", note["fix"])
        self.assertEqual((report("status")["state"], irqs_on_core()), ("protected", []))
        ctl("release")
        new = {path: value for path, value in kernel.settings().items() if path not in before}
        self.assertEqual([value for path, value in new.items() if not kernel.is_fixed(path)], ["0-3"])

    def test_sibling_goes_offline_and_comes_back_as_it_was(self):
        pinned = self.start_named("taskset -c 2 sleep 600", "sleep")
        self.start_named("taskset -c 1-2 sleep 600", "sleep")
        kernel.steer_irq("virtio1-requests", "2")
        self.addCleanup(kernel.steer_irq, "virtio1-requests", "0")
        before = kernel.snapshot()
        self.assertIn("one thread of each core, such as 3",
                      ctl("protect 2-3 --offline-sibling", status=1).stderr)
        self.assertIn("CPU 0 cannot go offline", ctl("protect 1 --offline-sibling", status=1).stderr)
        for end in (lambda: ctl("release"), crash_and_recover):
            warning = ctl("protect auto --offline-sibling").stderr
            self.assertRegex(warning, rf"sleep \(PID {pinned.pid}\).* offline-sibling takes CPU 2 away")
            self.assertNotIn("whole cores", warning)
            time.sleep(6)  # A thorough round.
            self.assertEqual(kernel.settings()["/sys/devices/system/cpu/online"], "0-1,3")
            self.assertEqual((report("status")["state"], events(), kernel.masks(pinned.pid)),
                             ("protected", [], {pinned.pid: {0, 1}}))
            end()
            self.assertRestored(before)
