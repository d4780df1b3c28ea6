"""A child process that does jobs, each under a limit of processor time and memory.

The parent only watches and kills, which works on every system. It guards against accidents, and is no
security sandbox: the child can do whatever its user can.
"""

import contextlib
import gc
import json
import os
import queue
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable
from concurrent.futures import CancelledError
from dataclasses import dataclass
from typing import IO, Any

import psutil

from mlirlab.ir import Error

START_UP = 120
"""Seconds for a child's imports, which do not count against a job."""
TICK = 0.05
"""Seconds between two looks at a child."""

_RUN = "import gc, runpy, sys; gc.disable(); runpy.run_module(sys.argv[1], run_name='__main__')"
"""The garbage collector finds nothing during the imports, so it rests until they are over."""


@dataclass(frozen=True)
class Allowance:
    seconds: float = 30
    megabytes: int = 1024


@dataclass(frozen=True)
class Stopped:
    """A job that gave no result."""

    status: str
    reason: str


@dataclass
class Child:
    """`module` calls `serve`. It is started by the first job, and again after a job has stopped it."""

    module: str
    setup: Any
    allowance: Allowance
    cancelled: threading.Event
    process: psutil.Popen | None = None

    def do(self, job: Any) -> Any:
        """The job's result, or `Stopped`."""
        if self.cancelled.is_set():
            raise CancelledError
        is_fresh = self.process is None
        if is_fresh:
            self._start()
        result = self._ask(job, self.allowance.seconds)
        if isinstance(result, Stopped):
            self.close()
            if not is_fresh and result.status != "timed out":  # an earlier job may be to blame
                return self.do(job)
        return result

    def close(self) -> None:
        if process := self.process:
            family = _family(process)
            if sys.platform != "win32":
                with contextlib.suppress(OSError):
                    os.killpg(process.pid, signal.SIGKILL)
            for member in family:
                with contextlib.suppress(psutil.Error):
                    member.kill()
            with contextlib.suppress(OSError):
                process.stdin.close()
            process.wait()
            self._scratch.cleanup()
            self.process = None

    def _start(self) -> None:
        self._scratch = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        self.process = psutil.Popen(
            [sys.executable, "-P", "-c", _RUN, self.module],
            cwd=self._scratch.name,
            env=os.environ | {"OPENBLAS_NUM_THREADS": "1", "PYTHONHASHSEED": "0"},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            start_new_session=True,  # or Ctrl-C would reach it, and look like a student's crash
        )
        self._lines: queue.Queue[bytes] = queue.Queue()
        threading.Thread(target=_read_lines, args=(self.process.stdout, self._lines), daemon=True).start()
        if isinstance(ready := self._ask(self.setup, START_UP), Stopped):
            self.close()
            raise Error(f"the grader's own process could not start: {ready.reason}")

    def _ask(self, message: Any, seconds: float) -> Any:
        assert self.process
        with contextlib.suppress(OSError):  # if it has died, its output has ended too
            self.process.stdin.write(json.dumps(message).encode() + b"\n")
            self.process.stdin.flush()
        # No clock is read, so that a suspended or busy machine costs a job nothing.
        start = used = _usage(self.process)[0]
        idle, megabytes = 0.0, self.allowance.megabytes
        while used - start < seconds and idle < seconds:
            if self.cancelled.is_set():
                raise CancelledError
            try:
                reply = json.loads(self._lines.get(timeout=TICK))
                return Stopped("crashed", str(reply["crash"])) if "crash" in reply else reply["result"]
            except (ValueError, KeyError, TypeError):
                return Stopped("crashed", "it crashed the process that ran it")
            except queue.Empty:
                before, (used, memory, is_suspended) = used, _usage(self.process)
                if used == before and not is_suspended:
                    idle += TICK
                if memory > megabytes << 20:
                    return Stopped("out of memory", f"it took more than {megabytes:,} MB of memory")
        return Stopped("timed out", f"it ran for more than {seconds:g} seconds")


def serve(prepare: Callable[[Any], None], work: Callable[[Any], Any]) -> None:
    """The child's side. It talks through copies of its streams, so `print` and `input` reach nobody."""
    orders: queue.Queue[bytes] = queue.Queue()
    incoming, channel = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "w", encoding="utf-8")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)

    def listen() -> None:
        _read_lines(incoming, orders)
        os._exit(0)  # the parent is gone, perhaps killed, and a job must not run on as an orphan

    threading.Thread(target=listen, daemon=True).start()
    step: Callable[[Any], Any] = prepare
    while line := orders.get():
        try:
            reply = {"result": step(json.loads(line))}
        except Exception as problem:
            reply = {"crash": f"checking it failed with {type(problem).__name__}: {problem}"[:300]}
        print(json.dumps(reply), file=channel, flush=True)
        if step is prepare:
            gc.freeze()
            gc.enable()
            step = work


def _read_lines(stream: IO[bytes], lines: queue.Queue[bytes]) -> None:
    with stream:
        for line in stream:
            lines.put(line)
    lines.put(b"")


def _usage(process: psutil.Popen) -> tuple[float, int, bool]:
    """The processor seconds and the bytes of a process with its children, and whether it is suspended."""
    seconds, memory, is_suspended = 0.0, 0, False
    for member in _family(process):
        with contextlib.suppress(psutil.Error):
            seconds += sum(member.cpu_times()[:4])
            memory += member.memory_info().rss
            is_suspended |= member.status() == psutil.STATUS_STOPPED
    return seconds, memory, is_suspended


def _family(process: psutil.Popen) -> list[psutil.Process]:
    """On Windows, a virtual environment's Python is itself a child of the process that we start."""
    try:
        return [*process.children(recursive=True), process]
    except psutil.Error:
        return []
