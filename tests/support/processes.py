"""Runs the real command, and wires it to real pseudo-terminals."""

import json
import os
import queue
import select
import subprocess
import sys
import threading
import tty

COMMAND = [sys.executable, "-P", "-m", "skerry.tools"]
PATIENCE_S = 120


def skerry(*arguments, status=0, **options):
    done = subprocess.run([*COMMAND, *map(str, arguments)], capture_output=True, text=True, timeout=280, **options)
    assert done.returncode == status, done.stderr
    return done


def refusal(*arguments, **options):
    """The one line that a failing command prints."""
    (line,) = skerry(*arguments, status=1, **options).stderr.splitlines()
    assert line.startswith("Error: ")
    return line


class Pty:
    def __init__(self):
        self.end, self._device = os.openpty()
        tty.setraw(self._device)
        self.name = os.ttyname(self._device)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        os.close(self.end)
        os.close(self._device)

    def write(self, data):
        while data:
            data = data[os.write(self.end, data) :]


class Cable:
    """Two serial ports, joined back to back."""

    def __enter__(self):
        self._ptys, self._open = (Pty(), Pty()), True
        self.near, self.far = (pty.name for pty in self._ptys)
        self._threads = [threading.Thread(target=self._carry, args=way) for way in (self._ptys, self._ptys[::-1])]
        for thread in self._threads:
            thread.daemon = True
            thread.start()
        return self

    def __exit__(self, *_):
        self._open = False
        for thread in self._threads:
            thread.join(2)
        for pty in self._ptys:
            pty.__exit__()

    def _carry(self, source, sink):
        while self._open:
            if select.select([source.end], [], [], 0.05)[0]:
                sink.write(os.read(source.end, 1 << 16))


class Running:
    """`skerry run`, from when it is ready."""

    def __init__(self, *arguments, command=COMMAND, **options):
        self.process = subprocess.Popen(
            [*command, "run", *map(str, arguments)], stdout=subprocess.PIPE, stderr=subprocess.PIPE, **options
        )
        self.reports, self._lines = [], queue.Queue()
        threading.Thread(target=self._collect, daemon=True).start()

    def __enter__(self):
        try:
            self.ready = self.wait_for("ready")
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()

    def _collect(self):
        for line in self.process.stdout:
            self._lines.put(json.loads(line))
        self._lines.put(None)

    def of_type(self, kind):
        return [report for report in self.reports if report["type"] == kind]

    def wait_for(self, kind, **fields):
        """The next report of this kind that has these values."""
        while report := self._lines.get(timeout=PATIENCE_S):
            self.reports.append(report)
            if {"type": kind, **fields}.items() <= report.items():
                return report
        raise AssertionError(f"the service ended: {self.process.stderr.read().decode()}")

    def wait_for_count(self, kind, count):
        for _ in range(count - len(self.of_type(kind))):
            self.wait_for(kind)
        return self.of_type(kind)

    def stop(self):
        self.process.terminate()
        self.reports += iter(lambda: self._lines.get(timeout=PATIENCE_S), None)
        self.errors = self.process.stderr.read().decode()
        assert self.process.wait(PATIENCE_S) == 0, self.errors
