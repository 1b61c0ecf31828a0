"""core-shieldctl hypercalls, with KVM loaded inside the guest. It needs the kvm profile."""

import json
import os
import re
import subprocess
import time
from collections import Counter
from pathlib import Path

import users
from support import GuestCase, ctl, figure, load_kvm, report, run

TRACING = Path("/sys/kernel/tracing")


def campaign(*lines):
    Path("/tmp/campaign").write_text("\n".join(["version 1", *lines]))
    return "hypercalls --cpus 3 --campaign /tmp/campaign"


class Hypercalls(GuestCase):
    @classmethod
    def setUpClass(cls):
        cls.without_kvm = ctl("hypercalls --cpus 3 --json")
        load_kvm()

    def test_the_host_sees_each_call_once_on_its_cpu_and_thread(self):
        if not os.path.ismount(TRACING):
            run(f"mount -t tracefs tracefs {TRACING}")
        self.addCleanup((TRACING / "set_event").write_text, "")
        for name, value in (("buffer_size_kb", "4096"), ("trace", ""), ("set_event", "kvm:kvm_hypercall")):
            (TRACING / name).write_text(value)
        command = campaign("poll-irq repeat=9990", "77 1 2 0x30 4 repeat=10")
        calls = self.start(f"core-shieldctl {command} --json", stdout=subprocess.PIPE)
        lengths = json.loads(calls.communicate()[0])["calls"][0]["lengths"]
        seen = Counter(re.findall(r"-(\d+) +\[(\d+)\].*kvm_hypercall: (.*)", (TRACING / "trace").read_text()))
        self.assertEqual(seen, {(str(calls.pid), "003", "nr 0x1 a0 0x0 a1 0x0 a2 0x0 a3 0x0"): 9990,
                                (str(calls.pid), "003", "nr 0x4d a0 0x1 a1 0x2 a2 0x30 a3 0x4"): 10})
        self.assertEqual(lengths["count"], 9990)
        figure(f"p50 {lengths['p50_ns']} ns")

    def test_each_kind_of_log(self):
        command = campaign("poll-irq repeat=20 delay=20ms", "4000 repeat=3")
        results = report(f"{command} --log results")["calls"]
        self.assertEqual([line["results"] for line in results],
                         [[{"result": 0, "count": 20}], [{"result": -1000, "count": 3}]])
        began = time.monotonic_ns()
        quiet = report(f"{command} --log nothing")["calls"][0]
        self.assertEqual((quiet["lengths"], quiet["results"]), (None, []))
        self.assertTrue(0.395e9 < quiet["elapsed_ns"] < time.monotonic_ns() - began)
        ctl(f"{command} --log timestamps --csv /tmp/calls.csv")
        rows = [line.split(",") for line in Path("/tmp/calls.csv").read_text().split()[1:]]
        moments = [int(moment) for row in rows for moment in row[1:]]
        self.assertEqual((len(rows), moments), (23, sorted(moments)))
        self.assertGreater(moments[2] - moments[1], 19.7e6)

    def test_a_log_does_not_replace_a_recording(self):
        ctl("monitor --cpus 3 --duration 0.3 --record /tmp/kept.csrec")
        self.assertIn("would be lost", ctl("hypercalls --cpus 3 --csv /tmp/kept.csrec", status=2).stderr)

    def test_a_vm_that_does_not_finish_is_ended(self):
        done = ctl(campaign("poll-irq repeat=4000000") + " --log nothing --duration 0.2", status=1)
        self.assertIn("has been ended", done.stderr)

    def test_no_root_is_needed_and_without_kvm_it_says_what_it_timed(self):
        bob = users.remote("bob")
        os.chmod("/dev/kvm", 0o600)
        for done, words in ((self.without_kvm, "nested virtualization"),
                            (ctl("hypercalls --cpus 3 --json", bob), 'group "kvm"')):
            self.assertTrue(words in done.stderr and "times CPUID" in done.stderr, done.stderr)
            self.assertEqual(json.loads(done.stdout)["method"], "cpuid")
        os.chmod("/dev/kvm", 0o666)
        found = report("hypercalls --cpus 3", bob)
        self.assertEqual((found["method"], found["calls"][0]["count"]), ("kvm", 10000))

    def test_on_a_protected_core_it_is_admitted(self):
        ctl("protect 3")
        self.assertEqual(report(campaign("poll-irq"))["method"], "kvm")
        self.assertEqual(report("intruders")["intruders"], [])
