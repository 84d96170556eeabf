"""Starts the benchmark's programs, and times dumps of them and commands on those dumps."""

import json
import math
import mmap
import os
import pty
import re
import signal
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path
from subprocess import PIPE
from typing import Any

POLL_SECONDS = 0.01
# Linux's free page reporting hands a sixteenth of the free pages to the host every two seconds.
REPORTING_SECONDS = 2
REPORTING_PASSES = 16
LEAST_COOLED_BYTES = 100_000_000


@dataclass
class Cost:
    seconds: float
    peak_bytes: int
    user_seconds: float = 0


def run(*command: str | Path) -> Cost:
    """A whole command. GNU time keeps our own size out of its peak."""
    start = time.monotonic()
    done = subprocess.run(
        ["time", "-f", "%U %M", *map(str, command)],
        stdout=subprocess.DEVNULL,
        stderr=PIPE,
        text=True,
        check=False,
    )
    seconds = time.monotonic() - start
    if done.returncode != 0:
        raise SystemExit(f"{command} failed:\n{done.stderr}")
    user_seconds, peak_kib = done.stderr.split()[-2:]
    return Cost(seconds, int(peak_kib) * 1024, float(user_seconds))


def cool(freed_bytes: int) -> None:
    """Waits until a virtual machine's host has taken freed pages back, which makes them slow to
    touch. Otherwise a small heap's run would find all its pages ready, and a large one's few."""
    if freed_bytes >= LEAST_COOLED_BYTES:
        free_bytes = os.sysconf("SC_AVPHYS_PAGES") * mmap.PAGESIZE
        passes = min(math.ceil(REPORTING_PASSES * freed_bytes / free_bytes), REPORTING_PASSES)
        time.sleep(REPORTING_SECONDS * (1 + passes))


def touch_memory(size: int) -> Cost:
    """What the machine alone takes to supply so many bytes."""
    start = time.monotonic()
    with mmap.mmap(-1, size, mmap.MAP_PRIVATE) as memory:
        memory.madvise(mmap.MADV_HUGEPAGE)
        memory[:: mmap.PAGESIZE] = bytes(math.ceil(size / mmap.PAGESIZE))
    return Cost(time.monotonic() - start, 0)


def first_screen(*command: str | Path) -> Cost:
    """Until a full-screen command has drawn itself and obeyed the q that waits for it."""
    keyboard, terminal = pty.openpty()
    os.write(keyboard, b"q\n")
    start = time.monotonic()
    environment = {**os.environ, "TERM": "xterm", "LINES": "24", "COLUMNS": "80"}
    words = [*map(str, command)]
    subprocess.run(words, stdin=terminal, stdout=terminal, env=environment, check=True, timeout=600)
    seconds = time.monotonic() - start
    os.close(keyboard)
    os.close(terminal)
    return Cost(seconds, 0)


def unpageable_peak(*command: str | Path) -> tuple[Cost, str]:
    """Samples the memory that no file on a disk backs. Also returns the output, which is short."""
    start, peak = time.monotonic(), 0
    with subprocess.Popen([*map(str, command)], stdout=PIPE, text=True) as process:
        while process.poll() is None:
            status = Path(f"/proc/{process.pid}/status").read_text()
            sizes = re.findall(r"(?:RssAnon|RssShmem|VmPTE):\s+(\d+)", status)
            peak = max(peak, 1024 * sum(map(int, sizes)))
            time.sleep(POLL_SECONDS)
        output = process.communicate()[0]
    if process.returncode != 0:
        raise SystemExit(f"{command} failed")
    return Cost(time.monotonic() - start, peak), output


def ask(*command: str | Path) -> Any:
    done = subprocess.run([*map(str, command), "--json"], capture_output=True, check=True)
    return json.loads(done.stdout)


class Program:
    """A running program that has built its heap. Use it in a `with` statement."""

    def __init__(self, command: list[str], folder: Path, busy: bool = False) -> None:
        environment = {**os.environ, "BUSY": str(int(busy)), "HSDUMP_DIR": str(folder)}
        self.log = folder / "program.out"
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                command, cwd=folder, env=environment, stdin=PIPE, stdout=log, stderr=PIPE, text=True
            )
        self.pid = self.process.pid
        while not (ready := re.search(r"^READY (.*)\n", self.log.read_text(), re.MULTILINE)):
            if self.process.poll() is not None:
                raise SystemExit(f"{command} ended with status {self.process.returncode}")
            time.sleep(0.2)
        timing = re.search(r"major_gc=(\S+)", ready[1])
        self.major_gc_seconds = float(timing[1]) if timing else 0.0

    def __enter__(self) -> "Program":
        return self

    def __exit__(self, *_: object) -> None:
        self.process.kill()
        self.process.wait()

    def _await_dump(self) -> Path:
        assert self.process.stderr
        for line in self.process.stderr:
            if wrote := re.match(r"hsdump: wrote (.*) \(", line):
                return Path(wrote[1])
            if line.startswith("hsdump: no dump:"):
                raise SystemExit(line)
        raise SystemExit("the program ended before its dump")

    def dump(self) -> tuple[Path, float]:
        """The file, and the seconds from the signal until it was announced."""
        start = time.monotonic()
        self.process.send_signal(signal.SIGUSR2)
        return self._await_dump(), time.monotonic() - start

    def _children(self) -> list[str]:
        lists = Path(f"/proc/{self.pid}/task").glob("*/children")
        return [child for each in lists for child in each.read_text().split()]

    def times(self) -> list[float]:
        """Asks Shapes.hs for a round of work, and returns the seconds of its parts."""
        assert self.process.stdin
        known = len(self.log.read_text())
        print(file=self.process.stdin, flush=True)
        while not (answer := re.search(r"TIMES (.*)\n", self.log.read_text()[known:])):
            time.sleep(POLL_SECONDS)
        return [float(part) for part in answer[1].split()]

    def times_beside_writer(self) -> list[float]:
        self.process.send_signal(signal.SIGUSR2)
        while not self._children():
            time.sleep(POLL_SECONDS)
        times = self.times()
        self._await_dump().unlink()
        return times

    def writer_peak_bytes(self) -> int:
        """Takes a dump of its own, since watching the writer slows it."""
        peak = 0
        self.process.send_signal(signal.SIGUSR2)
        while True:
            start = time.monotonic()
            try:
                children = self._children()
                sizes = [Path(f"/proc/{child}/smaps_rollup").read_text() for child in children]
            except OSError:
                children, sizes = [], []
            for size in re.findall(r"Private_Dirty: +(\d+)", "".join(sizes)):
                peak = max(peak, int(size) * 1024)
            if peak and not children:
                self._await_dump().unlink()
                return peak
            # Each reading holds up the writer, for a time that grows with the heap.
            time.sleep(POLL_SECONDS + 4 * (time.monotonic() - start) if peak else 0)
