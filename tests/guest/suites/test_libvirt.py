"""Nothing but the CPUs changes for a libvirt VM. It needs the testing profile."""

import time
from pathlib import Path

import kernel
from support import GuestCase, ctl, holders, load_kvm, on, report, run, wait_for

DOMAIN = """<domain type='kvm'><name>desk_vm-1</name><memory unit='MiB'>32</memory><vcpu>2</vcpu>
<cputune>{}</cputune><os><type arch='x86_64' machine='microvm'>hvm</type></os>
<devices><controller type='usb' model='none'/><memballoon model='none'/></devices></domain>"""
CROSSED = "<vcpupin vcpu='0' cpuset='3'/><vcpupin vcpu='1' cpuset='2'/>"


def setUpModule():
    load_kvm()
    with open("/etc/libvirt/qemu.conf", "a") as settings:
        settings.write('security_driver = "none"\nuser = "root"\ngroup = "root"\n')
    run("systemctl start virtlogd.socket libvirtd")


def virsh(verb, more="", status=0):
    return run(f"virsh {verb} desk_vm-1 {more}", status=status).stdout


class Libvirt(GuestCase):
    def define(self, pinning=""):
        Path("/tmp/vm.xml").write_text(DOMAIN.format(pinning))
        run("virsh define /tmp/vm.xml")
        self.addCleanup(virsh, "undefine")
        self.addCleanup(virsh, "destroy", status=None)

    def start_vm(self):
        """Paused, as it has nothing to boot. Returns its process and its vCPU threads."""
        virsh("start", "--paused")
        vm, = report("vms")["vms"]
        return vm["pid"], [vcpu["tid"] for vcpu in vm["vcpus"]]

    def test_keeps_its_scope_name_and_virsh(self):
        self.define()
        pid, vcpus = self.start_vm()
        homes = [kernel.cgroup_of(tid) for tid in (pid, *vcpus)]
        ctl("protect 2-3")
        ctl(f"admit --cpus 2-3 --vm {pid}")
        self.assertEqual([kernel.cgroup_of(tid) for tid in (pid, *vcpus)], homes)
        run("systemctl daemon-reload")
        self.assertEqual(holders(), {2: ("partition", homes[1]), 3: ("partition", homes[2])})
        self.assertEqual((on(pid, 0, 1), on(vcpus[0], 2), on(vcpus[1], 3)), (True, True, True))
        virsh("vcpupin", "1 3")
        virsh("emulatorpin", "0")
        self.assertIn("vcpu.1.time", virsh("domstats"))
        self.assertEqual([vm["name"] for vm in report("vms")["vms"]], ["deskvm-1"])
        ctl("withdraw --vm desk_vm-1")
        self.assertTrue(on(vcpus[0], 0, 1))
        ctl("release")
        virsh("vcpupin", "0 2")
        self.assertEqual(([kernel.cgroup_of(tid) for tid in (pid, *vcpus)], on(vcpus[0], 2)), (homes, True))

    def test_keeps_its_own_pinning(self):
        self.define(CROSSED)
        _, vcpus = self.start_vm()
        ctl("protect 2-3")
        ctl("admit --cpus 2-3 --vm desk_vm-1")
        self.assertEqual((on(vcpus[0], 3), on(vcpus[1], 2)), (True, True))
        ctl("release")
        self.assertEqual((on(vcpus[0], 3), on(vcpus[1], 2)), (True, True))

    def test_pinned_to_cores_kept_for_it_starts_and_restarts(self):
        self.define(CROSSED)
        self.add_saved_rule("protect 2-3")
        virsh("start", "--paused", status=1)
        self.add_saved_rule("admit --cpus 2-3 --vm desk_vm-1")
        for _ in range(2):
            pid, vcpus = self.start_vm()
            wanted = {3: ("partition", kernel.cgroup_of(vcpus[0])),
                      2: ("partition", kernel.cgroup_of(vcpus[1]))}
            wait_for(lambda: holders() == wanted, "it to be admitted")
            self.assertEqual((on(pid, 0, 1), on(vcpus[0], 3), on(vcpus[1], 2)), (True, True, True))
            ctl("withdraw --vm desk_vm-1")
            time.sleep(6)  # The rule and the repairs have each had a round.
            self.assertEqual([on(tid, 0, 1) for tid in vcpus], [True, True])
            virsh("destroy")
