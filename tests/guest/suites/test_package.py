"""The Debian packages, from install to purge. boot.py needs --packages."""

import os
import re
import shutil
import stat
import subprocess
from pathlib import Path

import kernel
import users
from support import HELPER, UNIT, GuestCase, ctl, helper_pid, report, run, wait_for

GUEST = Path("/opt/guest")
LAYER = Path("/mnt/layer")
PURGE = "dpkg --purge core-shield core-shield-cli"
# dpkg's own records, and the indexes that its triggers make anew.
BOOKKEEPING = re.compile(r"var/(log|cache|lib/dpkg)/|.*\.cache$|etc/(machine-id|mailcap)")


def package(name):
    found, = GUEST.glob(f"{name}_*.deb")
    return found


def later_version_of(original):
    tree = Path("/tmp") / original.stem
    run(f"dpkg-deb --raw-extract {original} {tree}")
    control = tree / "DEBIAN/control"
    version = original.name.split("_")[1]
    control.write_text(control.read_text().replace(f" {version}", f" {version}.1"))
    run(f"dpkg-deb -Znone --build {tree} {tree}.deb")
    return f"{tree}.deb"


def changed_files():
    """Of the whole disk, against the root that the guest was booted from."""
    found = {}
    for path in LAYER.rglob("*"):
        name, status = str(path.relative_to(LAYER)), path.lstat()
        if stat.S_ISDIR(status.st_mode):
            if "shield" in path.name:
                found[name] = "folder"
        elif not BOOKKEEPING.match(name):
            found[name] = status.st_mode, status.st_size, status.st_mtime_ns
    return found


def setUpModule():
    # The first is a container's, and starts no service. The second indexes all manual pages, for minutes.
    for name in ("/usr/sbin/policy-rc.d", "/var/lib/man-db/auto-update"):
        Path(name).unlink(missing_ok=True)
    # A container's dpkg also leaves out documents.
    shutil.rmtree("/etc/dpkg/dpkg.cfg.d", ignore_errors=True)
    run(PURGE)  # The host may have them.


class Package(GuestCase):
    def setUp(self):
        super().setUp()
        self.allow("bob", "protect", "change-rules")
        self.bob = users.remote("bob")
        self.work = self.start_named("sleep 3000", "sleep", self.bob)
        self.before, self.files = kernel.snapshot(), changed_files()
        self.addCleanup(run, PURGE)

    def protect(self):
        ctl("protect 3", self.bob)
        ctl(f"admit --cpus 3 --pid {self.work.pid}", self.bob)

    def assertStillProtected(self):
        self.assertEqual(report("status", self.bob)["state"], "protected")
        self.assertEqual(os.sched_getaffinity(self.work.pid), {3})
        intruder = self.start("taskset -c 3 true", stderr=subprocess.DEVNULL)
        self.assertEqual(intruder.wait(), 1)
        wait_for(lambda: intruder.pid in [row["pid"] for row in report("intruders", self.bob)["intruders"]],
                 "the intruder to be listed")

    def assertAsBefore(self):
        self.assertRestored(self.before)
        self.assertEqual(changed_files(), self.files)
        self.assertFalse(Path("/run/core-shield").exists())
        self.assertEqual(run("pgrep core-shield", status=1).stdout, "")
        self.assertNotIn("core-shield", run("systemctl list-units --all").stdout)
        self.assertNotIn("coreshield", run("busctl list").stdout + run("pkaction").stdout)

    def test_install_use_upgrade_purge(self):
        both = [package("core-shield-cli"), package("core-shield")]
        run(["dpkg", "--install", *both])
        self.assertEqual(helper_pid(), 0)  # Installing starts nothing.
        run("man --where core-shield core-shieldctl core-shield-helper")
        run("core-shield --cpus 3 --duration 1 --screenshot /tmp/window.png", self.bob)
        self.protect()
        ctl("rules protect 2", self.bob)

        old = helper_pid()
        prober = self.start(["sh", "-c", "until taskset -c 3 true 2>/dev/null; do sleep 0.2; done"])
        run(["dpkg", "--install", *map(later_version_of, both)])
        self.assertNotIn(helper_pid(), (0, old))
        self.assertEqual(os.readlink(f"/proc/{helper_pid()}/exe"), "/usr/libexec/core-shield-helper")
        self.assertStillProtected()
        self.assertIsNone(prober.poll(), "the core was open at some moment of the upgrade")
        self.end(prober)

        client = self.start(["sh", "-c", f"while :; do busctl call {' '.join(HELPER)} Status b 0; done"],
                            stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)  # It would start it again.
        run("dpkg --remove core-shield core-shield-cli")
        self.end(client)
        self.assertEqual(kernel.partitions(), [])
        self.assertTrue(Path("/etc/core-shield/rules.toml").exists())
        run(PURGE)
        self.assertAsBefore()

    def test_upgrade_from_the_last_release_while_workloads_are_admitted(self):
        main = self.start_service("desk", "ExecStart=sh -c 'sleep 600 & exec sleep 601'\nMemoryMax=64M")
        worker, = wait_for(lambda: kernel.children_of(main), "its worker")
        pair = self.start_pair()
        homes = {tid: kernel.cgroup_of(tid) for tid in (self.work.pid, worker, pair.pid, pair.hot)}
        run(f"dpkg --install {GUEST}/released.deb")
        self.protect()
        ctl("protect 1-2")
        ctl(f"admit --cpus 1 --pid {worker}")
        ctl(f"admit --cpus 2 --tid {pair.hot}")
        self.assertTrue(kernel.cgroup_of(worker).startswith("/coreshield_1.slice/"))
        prober = self.start(["sh", "-c", "until taskset -c 3 true 2>/dev/null; do sleep 0.2; done"])

        run(f"dpkg --install {package('core-shield-cli')}")
        self.assertStillProtected()
        self.assertIsNone(prober.poll(), "the core was open at some moment of the upgrade")
        self.end(prober)
        self.assertEqual(kernel.masks(worker, pair.pid), {worker: {1}, pair.pid: {0}, pair.hot: {2}})
        self.assertEqual([tid for tid in homes if not kernel.cgroup_of(tid).startswith(homes[tid])], [])
        ctl("release")
        self.assertEqual(({tid: kernel.cgroup_of(tid) for tid in homes}, kernel.leftovers()), (homes, []))
        run("systemctl stop desk")
        run(PURGE)
        self.assertAsBefore()

    def test_upgrade_keeps_a_lease_and_a_workload_whose_scope_is_gone(self):
        run(f"dpkg --install {GUEST}/released.deb")
        alone = self.start_named("systemd-run --quiet --scope --unit home sleep 600", "sleep")
        ctl("protect 2")
        ctl(f"admit --cpus 2 --pid {alone.pid}")
        runner, command = self.start_run("3", "sleep 600", "sleep")
        wait_for(lambda: not (kernel.CGROUPS / "system.slice/home.scope").exists(), "its scope to go")
        run(f"dpkg --install {package('core-shield-cli')}")
        self.assertEqual((report("status")["cpus"], kernel.masks(alone.pid, command)),
                         ([2, 3], {alone.pid: {2}, command: {3}}))
        self.end(runner)
        wait_for(lambda: report("status")["cpus"] == [2], "the lease to end")
        ctl("release")
        self.assertEqual((alone.poll(), kernel.leftovers()), (None, []))
        self.end(alone)
        run("systemctl stop user-0.slice")

    def test_removal_undoes_what_a_crashed_helper_left(self):
        run(f"dpkg --install {package('core-shield-cli')}")
        self.configure_helper("Restart=no")
        self.protect()
        run(f"systemctl kill --signal=KILL {UNIT}")
        wait_for(lambda: helper_pid() == 0, "the helper to die")
        run(PURGE)
        self.assertAsBefore()

    def test_packages_take_over_from_a_plain_install(self):
        plain = GUEST / "plain"
        files = [f"/{path.relative_to(plain)}\n" for path in plain.rglob("*") if not path.is_dir()]
        run(f"cp -R {plain}/usr /")
        record = Path("/usr/local/share/core-shield/installed-files")
        record.parent.mkdir(exist_ok=True)
        record.write_text("".join(files))
        quickstart = "set -e; source /opt/guest/bin/packages.sh; source /opt/guest/bin/installation.sh; "
        run(["bash", "-c", quickstart + "reload_services"])
        self.protect()

        run(["bash", "-c", quickstart + f"install_debs {package('core-shield-cli')}"])
        self.assertEqual(os.readlink(f"/proc/{helper_pid()}/exe"), "/usr/libexec/core-shield-helper")
        self.assertStillProtected()
        run(["bash", "-c", quickstart + "uninstall"])
        self.assertEqual(kernel.partitions(), [])
        run(PURGE)
        self.assertAsBefore()
