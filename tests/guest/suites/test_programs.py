"""The eBPF programs' size in the verifier's eyes, and the helper's account of its own cost."""

import json
import subprocess
import tomllib
from pathlib import Path

import kernel
import libbpf
import users
from support import GuestCase, Monitor, call, ctl, figure, helper_pid, report, run, wait_for

# With these, the verifier can leave the least out.
LARGEST = {"pid_namespace_inode": 1, "cgroup_v1": 1, "mask_words": 128}


class Budgets(GuestCase):
    def test_every_program_verifies_within_its_budget(self):
        budgets = tomllib.loads(Path(__file__).with_name("verifier_budgets.toml").read_text())
        absent = budgets.pop("absent").get(kernel.SERIES, [])
        for module in sorted(Path("/opt/guest/kvm").iterdir())[:-1]:  # For its tracepoints; not the driver.
            run(f"insmod {module}", status=None)
        types = Path("/sys/kernel/btf/vmlinux").read_bytes()

        def is_wanted(name, section):
            """Many optional hooks, and all those of KVM's exits, are x86's own."""
            kind, _, hook = section.partition("/")
            if kernel.ARM64 and kind in ("tp_btf", "fentry", "fexit"):
                return f"\0{'btf_trace_' * (kind == 'tp_btf')}{hook}\0".encode() in types
            return name not in absent

        if kernel.ARM64:
            del budgets["vms"]
        found = {}
        for file in sorted(Path("/opt/guest/bpf").glob("[!v]*.bpf.o" if kernel.ARM64 else "*.bpf.o")):
            with libbpf.Object(file, is_wanted, LARGEST) as loaded:
                found[file.name.split(".")[0]] = {name: int(loaded.facts(name)["verified_insns"])
                                                  for name in loaded.programs}
        Path("/mnt/out/verified.json").write_text(json.dumps(found))
        figure(f"{sum(map(len, found.values()))} programs; the most instructions in each object: "
               + ", ".join(f"{name} {max(programs.values())}" for name, programs in found.items()))
        self.assertEqual(found.keys(), budgets.keys())
        self.assertEqual({(name, program): count for name in found for program, count in found[name].items()
                          if count > budgets[name].get(program, budgets[name]["others"])}, {})


def measuring():
    return "bpf-stats" in run(f"ls -l /proc/{helper_pid()}/fd", status=None).stdout  # Some close meanwhile.


class Overhead(GuestCase):
    def test_no_program_runs_for_each_system_call(self):
        """By what runs, and so whatever the hook is called."""
        calls = 40_000
        ctl("protect 3 --redirect")
        Monitor(self, "--cpus 0-3 --interruptions --starts")
        before = {facts["prog_id"]: int(facts["run_cnt"]) for facts in libbpf.programs_of(helper_pid())}
        with libbpf.run_statistics():
            run(f"dd if=/dev/zero of=/dev/null bs=1 count={calls // 2}")
        programs = libbpf.programs_of(helper_pid())
        most = max(int(facts["run_cnt"]) - before[facts["prog_id"]] for facts in programs)
        figure(f"of {len(programs)} programs, the busiest ran {most} times during {calls} system calls")
        self.assertTrue(0 < most < calls / 2, most)
        self.assertEqual([facts for facts in programs if facts.get("tp_name", "").startswith("sys_")], [])

    def test_it_agrees_with_the_kernel(self):
        def switches():
            return int(Path("/proc/stat").read_text().partition("\nctxt ")[2].split()[0])

        def helper_ns():
            return sum(kernel.schedstat(tid)[0] for tid in kernel.masks(helper_pid()))

        Monitor(self, "--cpus 3")
        self.start("guest-load wake")
        switched, used = switches(), helper_ns()
        found = report("overhead --duration 10")
        switched, used = switches() - switched, helper_ns() - used
        hooks = {row["hook"]: row for row in found["hooks"]}
        self.assertTrue(10e9 <= found["interval_ns"] < 12e9, found)
        self.assertTrue(0.45 * switched < hooks["sched_switch"]["runs"] <= switched, (switched, found))
        self.assertTrue(0.45 * used < found["helper_cpu_ns"] <= used, (used, found))
        self.assertGreater(hooks["sched_switch"]["ns"], 0)
        resident = kernel.memory_kib(helper_pid()) * 1024
        self.assertAlmostEqual(found["helper_resident_bytes"], resident, delta=0.1 * resident)
        self.assertGreater(found["ebpf_bytes"], 100_000)
        self.assertFalse(measuring())
        workload = self.start("sleep 600")
        Monitor(self, f"--cpus 2-3 --interruptions --workload {workload.pid}")  # A ring of 1 MiB each.
        self.assertGreater(report("overhead --duration 0.1")["ebpf_bytes"], found["ebpf_bytes"] + 2 * 2**20)

    def test_it_watches_for_itself_and_warns_of_a_protected_core(self):
        run("systemctl stop core-shield-helper")
        self.assertIn("add --cpus", ctl("overhead --duration 0.1").stdout)
        self.assertRegex(ctl("overhead --cpus 3 --duration 1").stdout, r"sched_switch +[\d,.]+ +[\d.]+ [nµ]s")
        ctl("protect 3")
        self.assertIn("interrupts CPU 3", ctl("overhead --duration 0.1").stderr)

    def test_refusals_and_a_caller_that_leaves(self):
        self.assertIn("no polkit agent", ctl("overhead", users.local("alice"), status=3).stderr)
        for milliseconds in (0, 60_001):
            self.assertIn("0.1 to 60 seconds", call("Overhead", f"ub {milliseconds} false", status=1).stderr)
        callers = [self.start("core-shieldctl overhead --duration 60", stderr=subprocess.PIPE, text=True)
                   for _ in range(9)]
        refused, = wait_for(lambda: [each for each in callers if each.poll() is not None], "a refusal")
        self.assertIn("at most 8", refused.stderr.read())
        self.assertTrue(measuring())
        for caller in callers:
            self.end(caller)
        wait_for(lambda: not measuring(), "the statistics to be turned off")
