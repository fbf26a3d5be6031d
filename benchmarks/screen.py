"""The real console on a pseudo-terminal."""

import fcntl
import os
import pty
import select
import struct
import sys
import termios
import time
import zlib
from pathlib import Path

import psutil

UP, LEFT, RIGHT = "\x1b[A", "\x1b[D", "\x1b[C"


class Terminal:
    def __init__(self, run: str, size: tuple[int, int], *arguments: str, truecolor: bool = False) -> None:
        self._ours, theirs = pty.openpty()
        fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", *size[::-1], 0, 0))
        colours = {"TERM": "xterm-256color", "COLORTERM": "truecolor" * truecolor}
        command = [Path(sys.executable).with_name("acres-console"), "attach", run, *arguments]
        self.process = psutil.Popen(
            command, stdin=theirs, stdout=theirs, stderr=theirs, env=os.environ | colours
        )
        os.close(theirs)
        # As `ssh -C` does it: one zlib stream, flushed after each packet.
        self._zlib, self.received, self.compressed = zlib.compressobj(), 0, 0

    def __enter__(self):
        return self

    def __exit__(self, *_) -> None:
        self.process.kill()
        self.process.wait()
        os.close(self._ours)

    def press(self, keys: str) -> None:
        os.write(self._ours, keys.encode())

    def read(self, seconds: float, until: str | None = None) -> float:
        """Reads for a time, or until some text comes. Gives the time taken."""
        began, tail = time.perf_counter(), b""
        while (left := began + seconds - time.perf_counter()) > 0:
            if select.select([self._ours], [], [], left)[0]:
                chunk = os.read(self._ours, 2**16)
                self.received, tail = self.received + len(chunk), tail[-100:] + chunk
                self.compressed += len(self._zlib.compress(chunk) + self._zlib.flush(zlib.Z_PARTIAL_FLUSH))
                if until and until.encode() in tail:
                    return time.perf_counter() - began
        assert until is None, f"{until!r} never showed"
        return seconds

    def take_wheel(self) -> None:
        self.press("t")
        self.read(60, "FROZEN")
