"""Nothing but the CPUs changes for a container. It needs the testing profile."""

import subprocess
from pathlib import Path

import kernel
from containers import BOX, image_for, make_box
from support import GuestCase, ctl, holders, on, run, wait_for
from test_services import memory_limit_of


def setUpModule():
    make_box()


class Containers(GuestCase):
    def start_box(self, engine, command="sleep 6000"):
        run(f"{engine} run --detach --name box --network none --memory 64m --stop-timeout 0 "
            f"{image_for(engine)} {command}")
        self.addCleanup(run, f"{engine} rm --force box")
        return self.pid_of_box(engine)

    def pid_of_box(self, engine):
        return int(run([engine, "inspect", "--format", "{{.State.Pid}}", "box"]).stdout)

    def assertManaged(self, engine, pid, cpus):
        self.assertEqual(memory_limit_of(pid), 64 << 20)
        self.assertEqual(run(f"{engine} exec box grep Cpus_allowed_list /proc/self/status").stdout.split()[1],
                         cpus)
        for verb in ("pause", "unpause"):
            run(f"{engine} {verb} box")
        self.assertRegex(run(f"{engine} stats --no-stream box").stdout, r"/ (64MiB|67.11MB)")

    def admit_by_name(self, engine):
        pid = self.start_box(engine)
        home = kernel.cgroup_of(pid)
        ctl("protect 3")
        ctl("admit --cpus 3 --container box")
        run("systemctl daemon-reload")
        by, holder = holders()[3]
        self.assertEqual((by, home.startswith(holder), kernel.cgroup_of(pid), on(pid, 3)),
                         ("partition", True, home, True))
        self.assertManaged(engine, pid, "3")
        ctl("release")
        self.assertManaged(engine, pid, "0-3")

    def test_podman(self):
        self.admit_by_name("podman")

    def test_docker(self):
        self.admit_by_name("docker")

    def test_one_process_of_a_container(self):
        first = self.start_box("podman", "sh -c 'sleep 6000 & exec sleep 6001'")
        worker, = kernel.children_of(first)
        ctl("protect 3")
        ctl(f"admit --cpus 3 --pid {worker}")
        self.assertManaged("podman", worker, "0-2")
        self.assertEqual(kernel.masks(first, worker), {first: {0, 1, 2}, worker: {3}})
        run("podman stop box")
        self.assertFalse(Path(f"/proc/{worker}").exists())

    def test_rule_holds_across_a_restart(self):
        self.start_box("podman")
        self.add_saved_rule("admit --cpus 3 --while-running --container box")
        run("podman restart box")
        pid = self.pid_of_box("podman")
        wait_for(lambda: on(pid, 3), "it to be admitted again")
        run("podman stop box")
        wait_for(lambda: not kernel.partitions(), "the release")

    def test_run_inside_a_container(self):
        mounts = " ".join(f"-v {folder}:{folder}:ro" for folder in ("/usr", "/lib", "/lib64", "/run/dbus"))
        done = run(f"podman run --rm --network none {mounts} {image_for('podman')} "
                   "/usr/local/bin/core-shieldctl "
                   "run --cpus 3 -- grep -h -e Cpus_allowed_list -e 0:: /proc/self/status /proc/self/cgroup")
        self.assertRegex(done.stdout, r"list:\t3\n0::/coreshield-cpus/")
        self.assertEqual(done.stderr, "")

    def test_unknown_name(self):
        self.assertIn("Neither podman nor docker", ctl("admit --cpus 3 --container nothing", status=2).stderr)


class Flatpak(GuestCase):
    def install_app(self):
        runtime = "org.example.Box/x86_64/master"
        for folder, files, metadata in (
            ("runtime", "usr", "[Runtime]\nname=org.example.Box\n"),
            ("app", "files", f"[Application]\nname=org.example.Sleep\nruntime={runtime}\ncommand=sleep\n"),
        ):
            Path("/tmp", folder, "files").mkdir(parents=True)
            Path("/tmp", folder, "export").mkdir()
            Path("/tmp", folder, "metadata").write_text(metadata)
            run(f"cp -RT {BOX} /tmp/{folder}/{files}")
            if folder == "runtime":
                run("ln -s busybox /tmp/runtime/usr/bin/true")
                Path("/tmp/runtime/usr/bin/ldconfig").write_text('#!/bin/sh\n: >"$3"\n')
                Path("/tmp/runtime/usr/bin/ldconfig").chmod(0o755)
            run(f"flatpak build-export {'--runtime' * (folder == 'runtime')} /tmp/repository /tmp/{folder}")
        run("flatpak --user remote-add --no-gpg-verify local /tmp/repository")
        run("flatpak --user install --noninteractive local org.example.Sleep")

    def test_app_is_followed_into_its_scope(self):
        self.install_app()
        run("systemctl start user@0")
        self.addCleanup(run, "systemctl stop user@0")
        runner = self.start("env XDG_RUNTIME_DIR=/run/user/0 core-shieldctl run --cpus 3 -- "
                            "flatpak --user run --sandbox org.example.Sleep 6002")

        def started():
            self.assertIsNone(runner.poll())
            return subprocess.run(["pgrep", "-f", "^sleep 6002"], capture_output=True).stdout

        app = int(wait_for(started, "the app"))
        self.assertIn("app-flatpak-org.example.Sleep", kernel.cgroup_of(app))
        wait_for(lambda: on(app, 3) and holders()[3] == ("partition", kernel.cgroup_of(app)),
                 "it to be followed")
