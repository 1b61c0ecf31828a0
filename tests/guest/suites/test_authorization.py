"""Who may do what, with the shipped polkit policy."""

import os
import pwd
import signal
import subprocess
import time
import xml.etree.ElementTree as ElementTree

import kernel
import users
from support import HELPER, GuestCase, Monitor, call, ctl, report, run, wait_for

# It does only what its caller could do by disconnecting.
UNGUARDED = {"Unsubscribe"}


def members(xml):
    interface = ElementTree.fromstring(xml).find(f"interface[@name='{HELPER[2]}']")
    return {
        (member.tag, member.get("name")):
            [(arg.get("name"), arg.get("type"), arg.get("direction")) for arg in member.iter("arg")]
        for member in interface
    }


def introspect():
    return members(run(["busctl", "introspect", "--xml-interface", *HELPER[:2]]).stdout)


class Authorization(GuestCase):
    def test_helper_serves_the_installed_interface(self):
        with open("/usr/local/share/dbus-1/interfaces/org.coreshield.Helper1.xml") as installed:
            self.assertEqual(introspect(), members(installed.read()))

    def test_denied_user_is_refused_by_every_guarded_method(self):
        mallory = users.remote("mallory")
        own = self.start_named("sleep 600", "sleep", mallory)
        ctl("protect 3")
        before = kernel.cgroup_tree(), kernel.masks(own.pid), kernel.cgroup_of(own.pid)
        methods = {name: [arg[1] for arg in arguments if arg[2] == "in"]
                   for (kind, name), arguments in introspect().items() if kind == "method"}
        self.assertGreaterEqual(len(methods), 18)
        for name in methods.keys() - UNGUARDED:
            # A free CPU, a protected one, none, and nonsense: no answer may tell them apart.
            for cpus in ("2", "3", "", "99999"):
                values = {"au": f"array:uint32:{cpus}", "u": f"uint32:{own.pid}", "b": "boolean:true",
                          "t": "uint64:0", "as": "array:string:redirect", "s": "string:/usr/bin/sleep"}
                with self.subTest(method=name, cpus=cpus):
                    done = run(["dbus-send", "--system", "--print-reply", f"--dest={HELPER[0]}",
                                HELPER[1], f"{HELPER[2]}.{name}",
                                *(values[kind] for kind in methods[name])], mallory, status=1)
                    self.assertIn("org.coreshield.Error.NotAuthorized", done.stderr)
        self.assertIn("policy does not allow", ctl("protect 2", mallory, status=3).stderr)
        self.assertEqual((kernel.cgroup_tree(), kernel.masks(own.pid), kernel.cgroup_of(own.pid)), before)

    def test_watching_is_free_at_the_seat_only(self):
        self.assertEqual(report("monitor --cpus 3 --duration 0.3", users.local("alice"))["source"], "ebpf")
        self.assertIn("no polkit agent", ctl("monitor --cpus 3", users.remote("bob"), status=3).stderr)

    def test_no_agent_and_no_terminal(self):
        self.assertIn("no polkit agent", ctl("protect 3", users.local("alice"), status=3).stderr)
        self.assertEqual(kernel.partitions(), [])

    def test_run_asks_once_in_the_terminal_and_runs_as_the_user(self):
        terminal = users.Terminal(
            ["core-shieldctl", "run", "--cpus", "3", "--", "sh", "-c",
             "echo user=$(id -un); grep Cpus_allowed_list /proc/self/status; stty -a"],
            users.remote("alice"))
        self.assertEqual(terminal.answer("alice\n").finish(), 0, terminal.screen)
        self.assertEqual(terminal.screen.count("Password:"), 1)
        self.assertRegex(terminal.screen, r"user=alice\s+Cpus_allowed_list:\s+3\s")
        self.assertIn(" echo ", terminal.screen)  # The agent left the terminal as it found it.
        self.assertEqual(kernel.partitions(), [])

    def test_wrong_password_and_cancelled_prompt(self):
        for keys, message in (("wrong\n", "password was not accepted"), ("\x03", "was cancelled")):
            terminal = users.Terminal(["core-shieldctl", "protect", "3"], users.local("alice"))
            self.assertEqual(terminal.answer(keys).finish(), 3, terminal.screen)
            self.assertIn(message, terminal.screen)
            self.assertEqual(kernel.partitions(), [])

    def test_prompt_outlasts_the_usual_call_timeout(self):
        terminal = users.Terminal(["core-shieldctl", "protect", "3"], users.local("alice"))
        terminal.read_until("Password:")
        time.sleep(27)
        self.assertEqual(report("status")["state"], "unprotected")  # Others are served meanwhile.
        self.assertEqual(terminal.answer("alice\n").finish(), 0, terminal.screen)
        ctl("release", users.local("alice"))  # The owner needs no password.

    def test_prompt_closes_when_its_caller_leaves(self):
        alice = users.local("alice")
        caller = self.start(["sh", "-c", "read go; exec core-shieldctl protect 3"], alice,
                            stdin=subprocess.PIPE)
        agent = users.Terminal(["pkttyagent", "--process", str(caller.pid)], alice)
        self.addCleanup(self.end, agent.process)
        time.sleep(3)
        caller.stdin.close()
        agent.read_until("Password:")
        caller.kill()
        wait_for(lambda: not kernel.children_of(agent.process.pid), "the prompt to close")
        self.assertEqual(kernel.partitions(), [])

    def test_bad_request_is_refused_without_a_prompt(self):
        ctl("protect 1-2")
        terminal = users.Terminal(["core-shieldctl", "protect", "2-3"], users.local("alice"))
        self.assertEqual(terminal.finish(), 1)
        self.assertIn("overlaps the protection of CPUs 1-2", terminal.screen)

    def test_own_means_own_process_on_own_cores(self):
        self.allow("bob", "protect")  # It implies admit-own, and not admit-any.
        bob = users.remote("bob")
        own = self.start_named("sleep 600", "sleep", bob)
        in_a_service = self.start_named("sleep 600", "sleep", lambda: users.become("bob"))
        foreign = self.start_named("sleep 600", "sleep", users.remote("alice"))
        ctl("protect 2")
        ctl("protect 3", bob)
        for cpu, process in ((3, foreign), (2, own)):
            refusal = call("Admit", f"auub 1 {cpu} {process.pid} false", bob, status=1).stderr
            self.assertIn("needs an administrator's password", refusal)
            self.assertNotIn("coreshield", kernel.cgroup_of(process.pid))
        for process in (own, in_a_service):
            call("Admit", f"auub 1 3 {process.pid} false", bob)
            self.assertEqual(os.sched_getaffinity(process.pid), {3})
        ctl("admit --cpus 3 --unit polkit", bob, status=3)
        ctl(f"admit --cpus 2 --pid {foreign.pid}")
        ctl(f"withdraw --pid {foreign.pid}", bob, status=3)
        ctl(f"withdraw --pid {own.pid}", bob)

        ctl("release 2", bob, status=3)
        self.assertEqual(report("release 3", bob)["cpus"], [2])

    def test_workload_stays_in_a_cgroup_delegated_to_its_user(self):
        """That is where a desktop's terminal puts programs."""
        self.allow("bob", "protect")
        bob = users.remote("bob")
        home = kernel.CGROUPS / "user.slice/user-2002.slice/user@2002.service/terminal.scope"
        home.mkdir()
        self.addCleanup(wait_for, lambda: run(f"rmdir {home}", status=None).returncode == 0, "it to empty")
        run(f"chown -R bob {home}")
        own = self.start_named("sleep 600", "sleep", bob)
        (home / "cgroup.procs").write_text(str(own.pid))
        ctl("protect 3", bob)
        call("Admit", f"auub 1 3 {own.pid} false", bob)
        ctl("release", bob)
        self.assertEqual((home / "cgroup.procs").read_text().split(), [str(own.pid)])

    def test_example_rule_frees_its_group(self):
        with open("/usr/local/share/doc/core-shield/examples/50-core-shield.rules") as rule:
            self.add_rule("50-core-shield.rules", rule.read().replace('Group("core-shield")', 'Group("bob")'))
        ctl("run --cpus 3 -- true", users.remote("bob"))
        ctl("run --cpus 3 -- true", users.remote("alice"), status=3)

    def test_without_polkit_even_root_is_refused(self):
        run("systemctl mask --runtime --now polkit")
        try:
            self.assertIn("polkit could not be asked", ctl("protect 3", status=3).stderr)
        finally:
            run("systemctl unmask --runtime polkit")
            run("systemctl start polkit")
        self.assertEqual(kernel.partitions(), [])

    def test_signals_reach_subscribers_only(self):
        listener = self.start(["dbus-monitor", "--system", "type='signal'"], users.remote("bob"),
                              stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True)
        self.assertIn("NameAcquired", listener.stdout.readline())
        monitor = Monitor(self, "--cpus 3")
        ctl("protect 3")
        run("taskset -c 3 true", status=1)
        self.assertGreater(monitor.stop()["cpus"][0]["interval_ns"], 0)
        listener.send_signal(signal.SIGTERM)
        heard = listener.stdout.read()
        self.assertIn("NameOwnerChanged", heard)
        self.assertNotIn(f"interface={HELPER[2]}", heard)

    def test_watcher_learns_what_proc_would_tell(self):
        alice = users.local("alice")
        spinner = self.start_spinner(2)
        ctl("protect 3")
        run("taskset -c 3 true", status=1)

        def seen():
            row = report("intruders", alice)["intruders"][0]
            tasks = report("monitor --cpus 2 --duration 0.5", alice)["cpus"][0]["tasks"]
            return row["name"], row["executable"], spinner.pid in [task["pid"] for task in tasks]

        self.assertEqual(seen(), ("taskset", "", True))
        run(f"mount -o remount,hidepid=2,gid={pwd.getpwnam('polkitd').pw_gid} /proc")
        self.addCleanup(run, "mount -o remount,hidepid=0 /proc")
        self.assertEqual(seen(), ("(hidden)", "", False))

        # The helper itself must still see everyone, or it could not restore their masks.
        pinned = self.start_named("taskset -c 1 sleep 600", "sleep", alice)
        ctl("release")
        ctl(f"monitor --cpus 1 --duration 0.1 --workload {pinned.pid}", alice)
        self.assertEqual(os.sched_getaffinity(pinned.pid), {1})
