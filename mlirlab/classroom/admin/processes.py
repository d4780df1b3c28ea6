"""A child process that does jobs, each under a limit of processor time and memory.

The parent only watches and kills, which works on every system. A child that runs a student's Python also
confines itself, and nothing that it says is trusted.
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
from collections.abc import Callable, Mapping
from concurrent.futures import CancelledError
from dataclasses import dataclass
from typing import Any

import psutil

from mlirlab.ir import Error

START_UP = 120
"""Seconds for a child's imports, which do not count against a job."""
TICK = 0.05
"""Seconds between two looks at a child."""
LONGEST_REPLY = 100_000_000
"""In bytes."""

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
    environment: Mapping[str, str] | None = None
    """By default, that of this process."""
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
            process.wait()
            for stream in process.stdin, process.stdout:
                with contextlib.suppress(OSError):
                    stream.close()
            with contextlib.suppress(RecursionError):  # it may have made folders inside one another
                self._scratch.cleanup()
            self.process = None

    def _start(self) -> None:
        self._scratch = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        environment = dict(os.environ if self.environment is None else self.environment)
        environment |= dict.fromkeys(["OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS"], "1")
        environment |= dict.fromkeys(["TMPDIR", "TEMP"], self._scratch.name)
        self.process = psutil.Popen(
            [sys.executable, "-P", "-c", _RUN, self.module],
            cwd=self._scratch.name,
            env=environment | {"PYTHONHASHSEED": "0"},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            start_new_session=True,  # or Ctrl-C would reach it, and look like a student's crash
        )
        if isinstance(ready := self._ask(self.setup, START_UP), Stopped):
            self.close()
            raise Error(f"the grader's own process could not start: {ready.reason}")

    def _ask(self, message: Any, seconds: float) -> Any:
        assert self.process
        replies: queue.Queue[bytes] = queue.Queue()
        threading.Thread(target=_exchange, args=(self.process, message, replies), daemon=True).start()
        # No clock is read, so that a suspended or busy machine costs a job nothing.
        start = used = _usage(self.process)[0]
        idle, megabytes = 0.0, self.allowance.megabytes
        while used - start < seconds and idle < seconds:
            if self.cancelled.is_set():
                raise CancelledError
            try:
                reply = json.loads(replies.get(timeout=TICK))
                return Stopped("crashed", str(reply["crash"])[:300]) if "crash" in reply else reply["result"]
            except (ValueError, KeyError, TypeError, RecursionError):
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
        for line in incoming:
            orders.put(line)
        os._exit(0)  # the parent is gone, perhaps killed, and a job must not run on as an orphan

    def answer(step: Callable[[Any], Any], line: bytes) -> None:
        try:
            reply = {"result": step(json.loads(line))}
        except Exception as problem:
            reply = {"crash": f"checking it failed with {type(problem).__name__}: {problem}"}
        print(json.dumps(reply), file=channel, flush=True)

    answer(prepare, incoming.readline())  # while there is one thread, which is all that can be confined
    gc.freeze()
    gc.enable()
    threading.Thread(target=listen, daemon=True).start()
    while True:
        answer(work, orders.get())


def _exchange(process: psutil.Popen, message: Any, replies: queue.Queue[bytes]) -> None:
    """Either step may never end, so this has a thread of its own."""
    try:
        process.stdin.write(json.dumps(message).encode() + b"\n")
        process.stdin.flush()
        replies.put(process.stdout.readline(LONGEST_REPLY))
    except (OSError, ValueError):  # it has died, or has been closed
        replies.put(b"")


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
