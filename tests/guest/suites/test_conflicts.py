"""Protection that cannot be had changes nothing."""

import kernel
from support import GuestCase, ctl, report, run, wait_for


class Conflicts(GuestCase):
    def setUp(self):
        super().setUp()
        self.bystander = self.start_named("taskset -c 1 sleep 600", "sleep")

    def assertRefused(self, words):
        before = kernel.cgroup_tree(), kernel.masks(1, self.bystander.pid)
        self.assertIn(words, ctl("protect 3", status=1).stderr)
        self.assertEqual((kernel.cgroup_tree(), kernel.masks(1, self.bystander.pid)), before)

    def test_other_tools_partition_is_not_touched(self):
        self.addCleanup(run, "systemctl revert claim.slice")
        self.addCleanup(run, "systemctl stop claim.slice")
        run("systemctl start claim.slice")
        run("systemctl set-property --runtime claim.slice AllowedMemoryNodes=0")
        partition = kernel.CGROUPS / "claim.slice/cpuset.cpus.partition"
        wait_for(partition.exists, "the cpuset controller")
        partition.write_text("isolated")
        self.addCleanup(partition.write_text, "member")
        run("systemctl set-property --runtime claim.slice AllowedCPUs=3")
        wait_for(lambda: partition.read_text() == "isolated\n", "the other partition")
        self.assertRefused("claim.slice claims CPU 3")
        self.assertIn("claim.slice claims CPU 3", ctl("protect 3 --dry-run", status=1).stderr)
        self.assertNotIn(3, report("doctor")["cpus"])
        found = [each["id"] for each in report("doctor --cpus 3")["findings"]]
        self.assertEqual(("other-partition" in found, "unprotected" in found), (True, False))
        self.assertEqual(ctl("protect 2").stderr, "")
        ctl("release")

    def test_failure_halfway_is_rolled_back(self):
        # There is room for one file: the journal is written, the partition is made, and then the
        # journal cannot be replaced.
        self.configure_helper("RuntimeDirectory=\nTemporaryFileSystem=/run/core-shield:nr_inodes=2")
        self.assertRefused("No space left")

    def test_full_runtime_folder(self):
        self.configure_helper("RuntimeDirectory=\nTemporaryFileSystem=/run/core-shield:nr_inodes=1")
        self.assertRefused("No space left")

    def test_slice_that_systemd_refuses(self):
        run("systemctl mask --runtime coreshield_3.slice")
        self.addCleanup(run, "systemctl unmask --runtime coreshield_3.slice")
        self.assertRefused("coreshield_3.slice")
