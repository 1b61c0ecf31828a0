"""Real PipeWire, with a sink that plays to nowhere."""

import os
import re
import shutil
import subprocess
import tempfile
import time

from loops import LoopCase, main_part
from support import Monitor, ctl, figure, run, wait_for

PORTS = "adapter.auto-port-config = { mode = dsp }"  # No session manager is there to do that.
SINK = ("{ factory.name = support.null-audio-sink node.name = sink media.class = Audio/Sink "
        f"audio.position = [ MONO ] object.linger = true node.driver = true {PORTS} }}")


def errors():
    """pw-top's own count, over all nodes. Its first table has no figures yet."""
    table = run("pw-top --batch-mode --iterations 3").stdout.rpartition("S   ID")[2]
    return sum(int(line.split()[8]) for line in table.splitlines()[1:])


class Xruns(LoopCase):
    def setUp(self):
        super().setUp()
        os.environ["PIPEWIRE_RUNTIME_DIR"] = tempfile.mkdtemp()
        self.addCleanup(shutil.rmtree, os.environ["PIPEWIRE_RUNTIME_DIR"])
        self.addCleanup(os.environ.pop, "PIPEWIRE_RUNTIME_DIR")
        self.daemon = self.start("taskset -c 2 pipewire", stderr=subprocess.DEVNULL)
        wait_for(lambda: run("pw-cli info 0", status=None).returncode == 0, "PipeWire")
        run(["pw-cli", "create-node", "adapter", SINK])

    def play(self, frames):
        noise = open("/dev/zero", "rb")
        self.addCleanup(noise.close)
        raw = ["--raw"] if "--raw" in run("pw-cat --help").stdout else []
        command = ["taskset", "-c", "3", "pw-cat", "--playback", *raw, "--channels=1", "--rate=48000",
                   f"--latency={frames}", "--target=0", "--properties", f"{{ node.name = player {PORTS} }}"]
        player = self.start([*command, "-"], stdin=noise, stderr=subprocess.DEVNULL)
        wait_for(lambda: run("pw-link player sink", status=None).returncode == 0, "the player's port")
        return player

    def test_each_xrun_is_counted_and_explained(self):
        """The player starts later, and changes the quantum."""
        monitor = Monitor(self, "--pipewire")
        player = self.play(2048)
        time.sleep(3)
        before = errors()
        began = time.monotonic_ns()
        rival = self.start_named("taskset -c 3 guest-loop rival", "rival")
        time.sleep(8)
        self.end(rival)
        time.sleep(2)
        theirs = errors() - before
        deadlines = monitor.stop()["deadlines"]
        misses = [miss for miss in deadlines["misses"] if miss["start_ns"] > began]
        ours = sum(miss["xruns"] for miss in misses)
        right = sum(miss["xruns"] for miss in misses
                    if (main_part(miss)["name"], miss["thread"]["pid"]) == ("rival", player.pid))
        figure(f"{ours} xruns, and {theirs} in pw-top; {right} by the rival; {before} before, and we saw "
               f"{deadlines['missed'] - ours}")
        self.assertEqual(deadlines["deadline_ns"], 2048 * 10**9 // 48000)
        self.assertGreater(theirs, 30)
        self.assertEqual(ours, theirs)
        self.assertGreaterEqual(right, 0.95 * ours, deadlines["causes"])
        self.assertEqual(misses[0]["node"], "player")

    def test_none_is_made_up_and_the_end_of_pipewire_is_told(self):
        """A calm playback has no xrun, unless the emulator stalls. Then PipeWire counts it too."""
        self.play(2048)
        time.sleep(2)
        before = errors()
        said = ctl("monitor --pipewire --duration 4").stdout
        [ours] = re.findall(r"Xruns: (\d+) in \d+ cycles, with a quantum of 42.7 ms", said)
        theirs = errors() - before
        figure(f"{ours} xruns, and {theirs} in pw-top")
        self.assertLessEqual(int(ours), theirs)
        monitor = Monitor(self, "--pipewire")
        self.end(self.daemon)
        self.assertIn("PipeWire has stopped.", monitor.process.communicate(timeout=60)[1])
        self.assertIn("PipeWire cannot be reached", ctl("monitor --pipewire", status=1).stderr)
