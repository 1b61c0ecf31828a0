"""The doctor, with real audit rules."""

import re
from itertools import combinations
from pathlib import Path

import users
from support import GuestCase, ctl, figure, report, run

RULES = {
    "audit-frequent-calls": ("high", "-a always,exit -F arch=b64 -S ioctl -F 'uid!=7' -k vm"),
    "audit-starts": ("medium", "-a exit,always -F arch=b32 -S execve,execveat -C 'uid!=euid' -k a -k b"),
    "audit-rare-calls": ("low", "-a always,exit -F arch=b64 -S mount -F exit=-EACCES -F 'auid!=-1'"),
    "audit-watch": ("low", "-w \"/tmp/it's here\" -p wa -k files"),
    "audit-never-task": ("info", "-a task,never"),
}


def examine():
    found = report("doctor --cpus 3 --audit")
    return found["audit"], {each["id"]: each for each in found["findings"] if each["id"].startswith("audit-")}


class Audit(GuestCase):
    def setUp(self):
        super().setUp()
        run("auditctl -e 1 -r 5")  # With no auditd, records go to the console.
        self.addCleanup(run, "auditctl -e 0")
        self.addCleanup(run, "auditctl -D")

    def test_each_rule_gives_its_own_finding_and_the_fix_removes_it(self):
        bare, findings = examine()
        self.assertEqual((bare["enabled"], bare["rules"], bare["ioctl_ns"], findings), (True, [], None, {}))
        for name, (severity, rule) in RULES.items():
            with self.subTest(name):
                run(f"auditctl {rule}")
                loaded = run("auditctl -l").stdout
                audit, findings = examine()
                self.assertEqual(run("auditctl -l").stdout, loaded)
                self.assertEqual({key: each["severity"] for key, each in findings.items()}, {name: severity})
                self.assertEqual(audit["ioctl_ns"] is not None, name == "audit-frequent-calls")
                self.assertEqual("monitor --starts" in findings[name]["fix"], name == "audit-starts")
                figure(f"{name}: " + ", ".join(f"{key} {audit[key] / bare['getppid_ns']:.1f} times bare"
                                               for key in ("getppid_ns", "ioctl_ns") if audit[key]))
                fix = re.search(r"sudo (auditctl -[dW] .*)", findings[name]["fix"])
                self.assertEqual(fix is None, name == "audit-never-task")
                run(fix[1] if fix else "auditctl -D")
                self.assertEqual(run("auditctl -l").stdout, "No rules\n")

    def test_together_they_are_ranked(self):
        for _, rule in reversed(RULES.values()):
            run(f"auditctl {rule}")
        run("auditctl -a always,exclude -F msgtype=CWD")
        audit, findings = examine()
        self.assertEqual([rule["matches"] for rule in audit["rules"]],
                         ["frequent-calls", "starts", "rare-calls", "watch", "never-task", "no-calls"])
        self.assertEqual(audit["rules"][1]["calls"], ["execve", "execveat"])
        self.assertEqual(list(findings), list(RULES))
        self.assertIn("older than", findings["audit-frequent-calls"]["evidence"])
        self.assertRegex(ctl("doctor --audit").stdout, r"never-task +-a never,task\n")
        run("auditctl -e 0")
        self.assertEqual(examine()[1], {})

    def test_every_comparison_is_worded_as_auditctl_takes_it(self):
        pairs = [*combinations("auid uid euid suid fsuid obj_uid".split(), 2),
                 *combinations("gid egid sgid fsgid obj_gid".split(), 2)]
        rules = "".join(f"-a always,exit -F arch=b64 -S mount -C {one}!={other}\n" for one, other in pairs)
        Path("/tmp/audit.rules").write_text(rules)
        run("auditctl -R /tmp/audit.rules")
        found = [set(rule["text"].split("'")[1].split("!=")) for rule in examine()[0]["rules"]]
        self.assertEqual(found, [set(pair) for pair in pairs])

    def test_only_an_administrator_may_read_them(self):
        self.allow("bob", "protect")
        self.assertIn("no polkit agent", ctl("doctor --audit", users.remote("bob"), status=3).stderr)
        self.configure_helper("CapabilityBoundingSet=~CAP_AUDIT_CONTROL")
        self.assertIn("needs CAP_AUDIT_CONTROL", ctl("doctor --audit", status=1).stderr)
