"""The manual pages and the completions, in the real man, bash and zsh."""

import os
import re
import select
import shutil
import subprocess
import tempfile
import time
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(shutil.which("core-shieldctl")).parents[1]
PAGES = {"core-shieldctl": BUILD / "cli/core-shieldctl.1", "core-shield": ROOT / "gui/core-shield.1",
         "core-shield-helper": ROOT / "helper/core-shield-helper.8"}
# Each shell, and how to set it up. Ctrl-T shows the line as it stands.
SHELLS = {
    "bash --norc": f"source /usr/share/bash-completion/bash_completion; source {ROOT}/cli/completion/*.bash; "
                   f"source {ROOT}/gui/completion/*.bash; bind -x '\"\\C-t\": echo \"<<$READLINE_LINE>>\"'",
    "zsh --no-rcs": f"fpath+=({ROOT}/{{cli,gui}}/completion); autoload compinit; compinit -u -D; "
                    "show() { echo \"<<$BUFFER>>\" }; zle -N show; bindkey -e '^T' show",
}


def output(*command):
    return subprocess.run(command, capture_output=True, text=True, timeout=60, check=True)


def options_in(text):
    return set(re.findall(r"(?<![\w-])--[a-z][a-z-]+", text)) - {"--help-all"}


def commands():
    listed = output("core-shieldctl", "--help").stdout.lower().partition("subcommands:")[2]
    return re.findall(r"^  ([a-z]+) ", listed, re.MULTILINE)


class Shell:
    def __init__(self, command, folder):
        self.master, slave = os.openpty()
        self.process = subprocess.Popen(["setsid", "--ctty", *command.split()], cwd=folder, stdin=slave,
                                        stdout=slave, stderr=slave,
                                        env={**os.environ, "TERM": "vt100", "HISTFILE": "", "HOME": folder})
        os.close(slave)
        self.type(f"{SHELLS[command]}; PS1=ready$((1 + 1))\n", "ready2")

    def type(self, keys, pattern):
        os.write(self.master, keys.encode())
        screen, deadline = "", time.monotonic() + 60
        while not (found := re.search(pattern, screen)):
            assert time.monotonic() < deadline, screen
            if select.select([self.master], [], [], 1)[0]:
                screen += os.read(self.master, 4096).decode()
        return found

    def completed(self, line):
        return self.type(f"\x15{line}\t\x14", r"<<(core.*?)>>")[1].strip()

    def close(self):
        os.close(self.master)
        self.process.wait(60)


class ShellSupport(unittest.TestCase):
    def test_pages_are_sound_and_name_every_option(self):
        self.assertGreaterEqual(len(commands()), 18)
        for program, page in PAGES.items():
            shown = output("env", "MANWIDTH=200", "man", "--warnings", "--local-file", page)
            self.assertEqual(shown.stderr, "")
            for command in [[]] + [[name] for name in commands() if program == "core-shieldctl"]:
                with self.subTest(program=program, command=command):
                    described = options_in(output(program, *command, "--help").stdout)
                    self.assertEqual(described - options_in(shown.stdout), set())

    def test_the_windows_completions_name_every_option(self):
        described = options_in(output("core-shield", "--help").stdout)
        for name in ("core-shield.bash", "_core-shield"):
            self.assertEqual(options_in((ROOT / "gui/completion" / name).read_text()), described)

    def test_tab_completes(self):
        folder = self.enterContext(tempfile.TemporaryDirectory())
        Path(folder, "morning.csrec").touch()
        for command in SHELLS:
            shell = Shell(command, folder)
            self.addCleanup(shell.close)
            for typed, rest in (
                ("core-shieldctl mon", "itor"),
                ("core-shieldctl rules rem", "ove"),
                ("core-shieldctl protect 3 --dr", "y-run"),
                ("core-shieldctl report mor", "ning.csrec"),
                ("core-shieldctl monitor --cpus 3 --record mor", "ning.csrec"),
                ("core-shieldctl monitor --record=mor", "ning.csrec"),
                ("core-shieldctl rules admit --user roo", "t"),
                ("core-shieldctl hypercalls --log times", "tamps"),
                ("core-shieldctl run --cpus 3 -- core-shieldc", "tl"),
                ("core-shieldctl run --cpus 3 -- core-shieldctl spi", "n"),
                ("core-shield --page intru", "ders"),
                ("core-shield mor", "ning.csrec"),
            ):
                with self.subTest(command, typed=typed):
                    self.assertEqual(shell.completed(typed), typed + rest)


if __name__ == "__main__":
    unittest.main()
