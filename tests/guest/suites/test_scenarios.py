"""A spinner on CPU 3: alone, among intruders, and shielded from them."""

import subprocess
import unittest

import kernel
from support import STRESS, GuestCase, ctl, figure, report, run, task, wait_for


def watch(arguments=""):
    result = report(f"monitor --cpus 3 --duration 5 {arguments}")
    assert (result["source"], result["lost_events"]) == ("ebpf", 0), result
    cpu = result["cpus"][0]
    figure(f"ownership {cpu['ownership']:.2%}; in {cpu['interval_ns'] / 1e9:.1f} s, "
           f"{cpu['context_switches']} switches, {cpu['hard_irqs']} hard and "
           f"{cpu['soft_irqs']} soft IRQs")
    return cpu


def user_tasks(cpu):
    return {row["pid"] for row in cpu["tasks"] if not row["kernel"]}


class Scenarios(GuestCase):
    @unittest.skipUnless(kernel.ISOLATED, "the baseline is a core isolated by boot parameters")
    def test_baseline_is_nearly_silent(self):
        spinner = self.start_spinner()
        cpu = watch(f"--workload {spinner.pid}")
        self.assertEqual(user_tasks(cpu), {spinner.pid})
        self.assertLess(cpu["context_switches"], 25)
        self.assertLess(cpu["hard_irqs"], 125)  # A running tick would make 1,250.
        self.assertGreater(cpu["ownership"], 0.95)
        # With next to no events, only closing the open interval gives the spinner its time.
        self.assertGreater(task(cpu, spinner.pid)["run_ns"], 0.95 * cpu["interval_ns"])

    def test_unshielded_intruders_are_listed_and_ownership_collapses(self):
        spinner = self.start_spinner()
        stress = self.start_named(f"taskset -c 3 {STRESS}", "stress")
        pinner = self.start_named("guest-load pin 3", "self-pinner")
        wait_for(lambda: len(kernel.children_of(stress.pid)) == 8, "stress's workers")

        cpu = watch(f"--workload {spinner.pid}")
        for pid in [*kernel.children_of(stress.pid), pinner.pid]:
            row = task(cpu, pid)
            self.assertEqual(row["name"], kernel.name_of(pid))
            self.assertGreater(row["switches"], 0)
            self.assertGreater(row["run_ns"], 0)
            self.assertFalse(row["workload"])
        self.assertTrue(task(cpu, spinner.pid)["workload"])
        self.assertLess(cpu["ownership"], 0.30)
        # A spinner can always run, so whatever it did not get was stolen, but for its first wait.
        self.assertAlmostEqual((cpu["workload"]["run_ns"] + cpu["stolen_ns"]) / cpu["interval_ns"],
                               1, delta=0.02)

    def test_shielded_core_runs_the_spinner_alone(self):
        resident = self.start_named(f"taskset -c 3 {STRESS}", "stress")
        wait_for(lambda: len(kernel.children_of(resident.pid)) == 8, "stress's workers")
        ctl("protect 3")
        _, spinner = self.start_run("3", "core-shieldctl spin", "spinner")

        late = self.start(f"taskset -c 1 taskset -c 3 {STRESS}", stderr=subprocess.DEVNULL)
        self.assertEqual(late.wait(60), 1)
        pinner = self.start_named("taskset -c 2 guest-load pin 3", "self-pinner")
        cpu = watch()
        self.assertEqual(user_tasks(cpu), {spinner})
        self.assertGreater(cpu["ownership"], 0.95 if kernel.ISOLATED else 0.80)

        listed = {row["pid"]: row for row in report("intruders")["intruders"]}
        facts = ("name", "on_cpu", "outcome", "asked")
        self.assertEqual([listed[late.pid][key] for key in facts], ["taskset", 1, "refused", [3]])
        self.assertEqual([listed[pinner.pid][key] for key in facts],
                         ["self-pinner", 2, "refused", [3]])
        self.assertGreater(listed[pinner.pid]["count"], 1)
        for worker in kernel.children_of(resident.pid):
            self.assertEqual([listed[worker][key] for key in facts], ["stress", 3, "evicted", [3]])
        self.assertEqual(report("status")["state"], "protected")

    def test_each_kind_of_request_gets_its_outcome(self):
        target = self.start_named("sleep 600", "sleep")
        ctl("protect 3")
        self.assertEqual(run("taskset -c 2-3 grep Cpus_allowed_list /proc/self/status").stdout,
                         "Cpus_allowed_list:\t2\n")
        run(f"taskset -pc 3 {target.pid}", status=1)
        run("taskset -c 0-3 true")  # Every CPU: counted, not listed.
        run("taskset -c 1 true")  # None of the shield's business.
        ctl("run --cpus 3 -- taskset -c 3 true")  # A workload may pin itself.

        result = report("intruders")
        mixed, other = result["intruders"]
        self.assertEqual((mixed["outcome"], mixed["asked"], mixed["granted"]), ("trimmed", [2, 3], [2]))
        self.assertEqual((mixed["executable"], mixed["unit"], mixed["uid"]),
                         ("/usr/bin/taskset", "guest-job.service", 0))
        self.assertEqual((other["outcome"], other["target_pid"], other["target_name"]),
                         ("refused", target.pid, "sleep"))
        self.assertEqual((result["requests_for_all_cpus"], result["lost_events"]), (1, 0))
