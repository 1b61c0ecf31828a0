"""The host's view of KVM's guests, and admitting their vCPUs. It needs the kvm profile."""

import json
import os
import pwd
import subprocess
from pathlib import Path

import kernel
import users
from support import Monitor, call, ctl, figure, helper_pid, load_kvm, report, run, wait_for
from test_hypercalls import campaign
from test_window import WindowCase

ROM = Path("/tmp/ticker.rom")
QEMU = (f"qemu-system-x86_64 -accel kvm -m 16 -smp 2 -nodefaults -display none -bios {ROM} "
        "-name any,debug-threads=on")
AS_LIBVIRT = r"systemd-run --quiet --scope --slice=machine --unit='machine-qemu\x2d7\x2dweb\x2d1'"


def ticker():
    """Firmware that sleeps, and writes to a port at each of the timer's 18 ticks a second."""
    def out(port, *values):
        return b"".join(bytes([0xb0, value, 0xe6, port]) for value in values)

    handler = bytes.fromhex("cf")  # iret
    start = bytes.fromhex("bc0080 c7062000 0000 c7062200 00f0")  # A stack, and vector 8 to the handler.
    start += bytes.fromhex("66b9 1b000000 6631c0 6631d2 0f30")  # No local APIC: it masks the PIC.
    start += out(0x20, 0x11) + out(0x21, 8, 4, 3, 0xfe) + out(0x43, 0x34) + out(0x40, 0, 0)
    loop = bytes.fromhex("fb f4 e680 ebfa")  # sti, hlt, out, again
    reset = bytes.fromhex("ea 0100 00f0")
    return (handler + start + loop).ljust(0xfff0) + reset.ljust(16)


def masks_of(vm):
    """Its other threads come and go."""
    return [os.sched_getaffinity(tid) for tid in (*vm.vcpus, vm.pid)]


def counts(rows):
    return {row["name"]: row["count"] for row in rows}


class Vms(WindowCase):
    def setUp(self):
        super().setUp()
        load_kvm()
        os.chmod("/dev/kvm", 0o666)

    def start_vm(self, wrapper=AS_LIBVIRT, user=None):
        ROM.with_suffix(".new").write_bytes(ticker())
        ROM.with_suffix(".new").replace(ROM)  # An earlier VM may still be reading it.
        vm = self.start(f"{wrapper} {QEMU}", user, stderr=subprocess.DEVNULL)
        vm.vcpus = [kernel.wait_for_thread(vm.pid, f"CPU {index}/KVM") for index in range(2)]
        return vm

    def test_a_campaign_is_counted_exactly_under_its_thread(self):
        elsewhere = campaign("poll-irq repeat=500").replace("--cpus 3", "--cpus 2")
        monitor = Monitor(self, "--cpus 3 --vms --record /tmp/vms.csrec")
        ctl(elsewhere)
        calls = self.start("core-shieldctl hypercalls --cpus 3 --json", stdout=subprocess.PIPE)
        inside = json.loads(calls.communicate()[0])["calls"][0]["lengths"]
        seen = monitor.stop()
        vcpu, = seen["cpus"][0]["vcpus"]
        self.assertEqual((vcpu["pid"], vcpu["tid"], vcpu["index"]), (calls.pid, calls.pid, 0))
        self.assertEqual(counts(vcpu["hypercalls"]), {"poll-irq": 10000})
        self.assertEqual((counts(vcpu["exits"])["hypercall"], seen["lost_events"]), (10000, 0))
        self.assertGreater(sum(counts(vcpu["returns"]).values()), 0)
        outside = vcpu["hypercalls"][0]
        figure(f"{outside['count']} hypercalls; the host timed {outside['ns'] / inside['total_ns']:.0%} "
               "of what the VM did")
        self.assertTrue(0 < outside["worst_ns"] <= outside["ns"] < inside["total_ns"], (outside, inside))
        self.assertLess(outside["worst_ns"], 1.05 * inside["max_ns"])
        self.assertEqual(report("report /tmp/vms.csrec")["cpus"][0]["vcpus"], [vcpu])
        self.assertRegex(ctl("report /tmp/vms.csrec").stdout, r"hypercall +poll-irq +10,000 ")
        self.assertRegex(ctl("report /tmp/vms.csrec --html -").stdout, r": hypercall</th>\s*<td>10,000<")
        self.assertIn("VM exits a second", ctl("compare /tmp/vms.csrec /tmp/vms.csrec").stdout)

    def test_a_guest_cannot_fill_the_table_with_its_numbers(self):
        monitor = Monitor(self, "--cpus 3 --vms")
        ctl(campaign("3 repeat=2", *map(str, range(100, 900))))
        vcpu, = monitor.stop()["cpus"][0]["vcpus"]
        self.assertEqual(counts(vcpu["hypercalls"]), {"3": 2, "other": 800})

    def test_hooks_are_attached_only_while_they_are_wanted(self):
        plain = Monitor(self, "--cpus 3")
        before = kernel.bpf_links(helper_pid())
        counting = Monitor(self, "--cpus 3 --vms")
        self.assertEqual(kernel.bpf_links(helper_pid()), before + 5)
        ctl(campaign("poll-irq"))
        counting.stop()
        wait_for(lambda: kernel.bpf_links(helper_pid()) == before, "the hooks to be detached")
        cpu = plain.stop()["cpus"][0]  # Watching alone takes no password, and shows no exit.
        self.assertEqual((cpu["vcpus"], cpu["exits_interval_ns"]), ([], None))

    def test_refusals(self):
        done = ctl("monitor --cpus 3 --vms", users.local("alice"), status=3)
        self.assertIn("no polkit agent", done.stderr)
        self.assertIn("no part", call("TraceWith", "auutasb 1 3 0 0 1 exits false", status=1).stderr)
        run("rmmod kvm_amd")
        self.assertIn("KVM is not loaded", ctl("monitor --cpus 3 --vms", status=1).stderr)

    def test_a_vm_is_named_admitted_and_released(self):
        vm = self.start_vm()
        masks = masks_of(vm)
        listed, = report("vms")["vms"]
        self.assertEqual((listed["name"], [vcpu["tid"] for vcpu in listed["vcpus"]]), ("web-1", vm.vcpus))
        self.assertIn("Protect CPUs 2-3 before", ctl("admit --cpus 2-3 --vm web-1", status=1).stderr)
        ctl("protect 2-3")
        self.assertIn("has 2 vCPUs", ctl("admit --cpus 3 --vm web-1", status=2).stderr)
        self.assertIn("No VM is called", ctl("admit --cpus 2-3 --vm web", status=2).stderr)
        sleeper = self.start_named("sleep 600", "sleep")
        self.assertIn("debug-threads", ctl(f"admit --cpus 2-3 --vm {sleeper.pid}", status=2).stderr)

        monitor = Monitor(self, "--cpus 2-3 --vms")
        done = ctl("admit --cpus 2-3 --vm web-1")
        self.assertRegex(done.stdout, rf"web-1 +{vm.pid} +root +1 +{vm.vcpus[1]} +3\n")
        self.assertEqual(done.stderr, "")
        self.assertEqual(masks_of(vm), [{2}, {3}, {0, 1}])
        self.assertEqual(report("vms")["vms"][0]["name"], "web-1")
        wait_for(lambda: report("monitor --cpus 2 --vms --duration 1")["cpus"][0]["vcpus"], "an exit")
        first = monitor.stop()["cpus"][0]["vcpus"][0]
        self.assertEqual((first["vm"], first["tid"], first["index"]), ("web-1", vm.vcpus[0], 0))
        self.assertLessEqual({"hlt", "io"}, counts(first["exits"]).keys())
        self.assertIn("io", counts(first["returns"]))
        self.assertRegex(ctl("monitor --cpus 2 --duration 2").stdout, r"CPU 0/KVM .* vCPU 0 of web-1\n")
        ctl("release")
        self.assertEqual(masks_of(vm), masks)
        self.assertIn("machine-qemu", kernel.cgroup_of(vm.pid))

    def test_two_vms_do_not_share_a_cpu(self):
        first, second = self.start_vm(""), self.start_vm("")
        ctl("protect 1-3")
        ctl(f"admit --cpus 1-3 --vm {first.pid}")
        self.assertIn("CPUs 1-2 to themselves", ctl(f"admit --cpus 1-3 --vm {second.pid}", status=1).stderr)
        self.end(first)
        ctl(f"admit --cpus 1-3 --vm {second.pid}")
        self.assertEqual(masks_of(second), [{1}, {2}, {0}])

    def test_a_vm_with_a_cgroup_for_each_vcpu_stays_in_them(self):
        vm, home = self.start_vm(""), kernel.CGROUPS / "home"
        home.mkdir()
        (home / "cgroup.procs").write_text(str(vm.pid))
        for tid in vm.vcpus:
            (home / f"vcpu{tid}").mkdir()
            (home / f"vcpu{tid}/cgroup.type").write_text("threaded")
            (home / f"vcpu{tid}/cgroup.threads").write_text(str(tid))
        ctl("protect 2-3")
        ctl(f"admit --cpus 2-3 --vm {vm.pid}")
        self.assertEqual(masks_of(vm), [{2}, {3}, {0, 1}])
        self.assertEqual([kernel.cgroup_of(tid) for tid in vm.vcpus],
                         [f"/home/vcpu{tid}" for tid in vm.vcpus])

    def test_ones_own_vm_takes_no_more_than_protecting(self):
        self.allow("bob", "protect")
        bob = users.remote("bob")
        vm = self.start_vm("", bob)
        ctl("protect 2-3", bob)
        for _ in range(2):
            ctl(f"admit --cpus 2-3 --vm {vm.pid}", bob)
            self.assertEqual(masks_of(vm), [{2}, {3}, {0, 1}])
        ctl(f"admit --cpus 2-3 --pid {vm.pid}", bob)
        self.assertEqual(len(report("status")["protections"][0]["workloads"]), 1)

    def test_all_vcpus_are_admitted_or_none(self):
        vm = self.start_vm("")
        ctl("protect 2-3")
        before = kernel.cgroup_of(vm.pid), masks_of(vm), kernel.cgroup_tree().keys()
        limit = kernel.CGROUPS / before[0][1:] / "cgroup.max.descendants"
        limit.write_text("2")  # The holder, and one vCPU.
        self.addCleanup(limit.write_text, "max")
        ctl(f"admit --cpus 2-3 --vm {vm.pid}", status=1)
        self.assertEqual((kernel.cgroup_of(vm.pid), masks_of(vm), kernel.cgroup_tree().keys()), before)
        self.assertEqual(report("status")["protections"][0]["admitted"], [])

    def test_another_users_vm_takes_another_permission_and_can_be_hidden(self):
        self.allow("bob", "protect")
        bob = users.remote("bob")
        vm = self.start_vm("taskset -c 1")
        ctl("protect 2-3", bob)
        ctl(f"admit --cpus 2-3 --vm {vm.pid}", bob, status=3)
        run(f"mount -o remount,hidepid=2,gid={pwd.getpwnam('polkitd').pw_gid} /proc")
        self.addCleanup(run, "mount -o remount,hidepid=0 /proc")
        watch = "monitor --cpus 1 --vms --duration 1"
        hidden, = wait_for(lambda: report(watch, bob)["cpus"][0]["vcpus"], "an exit")
        self.assertEqual((hidden["pid"], hidden["tid"], hidden["vm"]), (0, 0, ""))
        self.assertEqual(report("vms", bob)["vms"], [])

    def test_in_the_window(self):
        self.allow("alice", "protect", "admit-any", "read-audit")
        run("auditctl -e 1")
        run("auditctl -w /etc/motd")
        self.addCleanup(run, "auditctl -e 0")
        self.addCleanup(run, "auditctl -D")
        self.start_vm()
        self.qt_test("admitsAVmAndCountsItsExits", users.local("alice"))

    def test_the_window_stops_counting_after_its_password_has_expired(self):
        self.qt_test("stopsCountingExitsWithoutAPassword", users.local("alice"))
