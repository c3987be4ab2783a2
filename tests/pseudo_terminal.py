"""Runs a command as a person at a terminal would."""

import os
import re
import select
import subprocess

from harness import PROGRAM

CONTROL_C = b"\x03"
CONTROLS = re.compile(r"(\x1b\[[?\d;]*[A-Za-z]|\r|\n)")


class Terminal:
    """A command whose controlling terminal is a pty."""

    def __init__(self, wherry, args, env):
        self.keyboard, device = os.openpty()
        self.received = b""
        self.process = subprocess.Popen(
            ["setsid", "--ctty", PROGRAM, *args],
            stdin=device,
            stdout=device,
            stderr=device,
            cwd=wherry.folder,
            env={**wherry.env, "TERM": "xterm", "NO_COLOR": "", **env},
        )
        os.close(device)

    def read(self):
        """False once the command has let go of the terminal."""
        assert select.select([self.keyboard], [], [], 60)[0], self.screen()
        try:
            self.received += os.read(self.keyboard, 65536)
        except OSError:
            return False
        return True

    def screen(self):
        """The lines that are left once the cursor's movements have taken effect."""
        lines, row, column = [""], 0, 0
        for part in CONTROLS.split(self.received.decode(errors="replace")):
            if part == "\r":
                column = 0
            elif part == "\n":
                row += 1
                lines += [""] * (row + 1 - len(lines))
            elif re.fullmatch(r"\x1b\[\d+A", part):
                row -= int(part[2:-1])
            elif part == "\x1b[J":
                lines[row:] = [lines[row][:column]]
            elif not part.startswith("\x1b"):
                lines[row] = lines[row][:column] + part + lines[row][column + len(part) :]
                column += len(part)
        return [line for line in lines if line]

    def expect(self, *lines):
        while not set(lines) <= set(self.screen()):
            assert self.read(), self.screen()

    def wait(self):
        while self.read():
            pass
        return self.process.wait(60)

    def close(self):
        if self.keyboard is not None:
            os.close(self.keyboard)
        self.keyboard = None
