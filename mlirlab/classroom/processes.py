"""Jobs that run in a child process, each under a limit of time and memory.

The parent only watches and kills, which works on every system. It guards against accidents, and is no
security sandbox: the child can do whatever its user can.
"""

from __future__ import annotations

import contextlib
import json
import os
import queue
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import psutil

from mlirlab.ir import Error

START_UP = 120
"""Seconds for a child's imports, which do not count against a job."""


@dataclass(frozen=True)
class Allowance:
    seconds: float
    megabytes: int


@dataclass(frozen=True)
class Stopped:
    """A job that gave no result."""

    status: str
    reason: str


def run_jobs(module: str, setup: Any, jobs: Sequence[Any], allowance: Allowance) -> list[Any]:
    """A result or `Stopped` for each job. `module` calls `serve`. If it stops, a new one takes the rest."""
    results: list[Any] = []
    while len(results) < len(jobs):
        rest = jobs[len(results) :]
        with _child(module, {"setup": setup, "jobs": rest}) as (process, lines):
            if isinstance(ready := _wait(process, lines, Allowance(START_UP, allowance.megabytes)), Stopped):
                raise Error(f"the grader's own process could not start: {ready.reason}")
            for _ in rest:
                results.append(_wait(process, lines, allowance))
                if isinstance(results[-1], Stopped):
                    break
    return results


def serve(prepare: Callable[[Any], None], work: Callable[[Any], Any]) -> None:
    """The child's side. Results go to a copy of standard output, so what a job prints is never one."""
    order = json.loads(Path(sys.argv[1]).read_text(encoding="utf-8"))
    with os.fdopen(os.dup(1), "w", encoding="utf-8") as channel:
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
        prepare(order["setup"])
        print(json.dumps({"result": "ready"}), file=channel, flush=True)
        for job in order["jobs"]:
            try:
                reply = {"result": work(job)}
            except Exception as problem:
                reply = {"crash": f"checking it failed with {type(problem).__name__}: {problem}"[:300]}
            print(json.dumps(reply), file=channel, flush=True)


@contextlib.contextmanager
def _child(module: str, order: Any) -> Iterator[tuple[psutil.Popen, queue.Queue[bytes]]]:
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        Path(scratch, "order.json").write_text(json.dumps(order), encoding="utf-8")
        process = psutil.Popen(
            [sys.executable, "-P", "-m", module, "order.json"],
            cwd=scratch,
            env=os.environ | {"OPENBLAS_NUM_THREADS": "1", "PYTHONHASHSEED": "0"},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )
        lines: queue.Queue[bytes] = queue.Queue()
        threading.Thread(target=_read_lines, args=(process.stdout, lines), daemon=True).start()
        try:
            yield process, lines
        finally:
            for member in _family(process):
                with contextlib.suppress(psutil.Error):
                    member.kill()
            process.wait()


def _read_lines(stream: IO[bytes], lines: queue.Queue[bytes]) -> None:
    with stream:
        for line in stream:
            lines.put(line)
    lines.put(b"")


def _family(process: psutil.Popen) -> list[psutil.Process]:
    """On Windows, a virtual environment's Python is itself a child of the process that we start."""
    try:
        return [*process.children(recursive=True), process]
    except psutil.Error:
        return []


def _wait(process: psutil.Popen, lines: queue.Queue[bytes], allowance: Allowance) -> Any:
    deadline = time.monotonic() + allowance.seconds
    while time.monotonic() < deadline:
        try:
            reply = json.loads(lines.get(timeout=0.05))
            return Stopped("crashed", str(reply["crash"])) if "crash" in reply else reply["result"]
        except (ValueError, KeyError, TypeError):
            return Stopped("crashed", "it crashed the process that ran it")
        except queue.Empty:
            with contextlib.suppress(psutil.Error):
                if sum(member.memory_info().rss for member in _family(process)) > allowance.megabytes << 20:
                    return Stopped("out of memory", f"it took more than {allowance.megabytes:,} MB of memory")
    return Stopped("timed out", f"it ran for more than {allowance.seconds:g} seconds")
