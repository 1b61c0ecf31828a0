"""The window on real display servers: X11 (Xvfb) and Wayland (Weston), at two pixel densities."""

import os
import struct
import subprocess
import tempfile
import time
import unittest
from pathlib import Path


class Displays(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def assertPicture(self, scale, prefix=(), **variables):
        picture = self.folder / "window.png"
        done = subprocess.run([*prefix, "core-shield", "--screenshot", picture, "--duration", "2"],
                              env={**os.environ, "XDG_RUNTIME_DIR": str(self.folder), **variables},
                              capture_output=True, text=True, timeout=120)
        self.assertEqual(done.returncode, 0, done.stderr)
        self.assertEqual(struct.unpack(">II", picture.read_bytes()[16:24]), (1280 * scale, 720 * scale))

    def test_x11(self):
        for scale in (1, 2):
            self.assertPicture(scale, ["xvfb-run", "-a", "-s", "-screen 0 3840x2160x24 -dpi 96"],
                               QT_QPA_PLATFORM="xcb", QT_SCALE_FACTOR=str(scale))

    def test_wayland(self):
        for scale in (1, 2):
            socket = f"wayland-{scale}"
            weston = self.enterContext(subprocess.Popen(
                ["weston", "--backend=headless-backend.so", "--no-config", f"--socket={socket}",
                 "--width=1920", "--height=1080", f"--scale={scale}", "--use-pixman"],
                env={**os.environ, "XDG_RUNTIME_DIR": str(self.folder)}, stderr=subprocess.DEVNULL))
            self.addCleanup(weston.terminate)
            while not (self.folder / socket).exists():
                self.assertIsNone(weston.poll())
                time.sleep(0.1)
            self.assertPicture(scale, QT_QPA_PLATFORM="wayland", WAYLAND_DISPLAY=socket)


if __name__ == "__main__":
    unittest.main()
