"""A student's Python reaches nothing of the teacher's. All that it tries to reach is made by the test."""

import os
import select
import socket
import subprocess
import sys
from contextlib import ExitStack

import pytest

from mlirlab.classroom.admin import confinement
from mlirlab.classroom.admin.assignment import read_assignment
from solutions import solve
from support.classes import command, correct, grades, hand_out, page_of, rows_in, write_answers

PREDICT, RULE = "01-old-values", "03-may-move"
confined = pytest.mark.skipif(
    bool(confinement.obstacle()) and not os.environ.get("CI"), reason="this machine cannot confine a process"
)

TRYING = """
import ctypes, fcntl, os, pathlib, resource, signal, socket, subprocess
done = []
for number, attempt in enumerate({attempts!r}):
    try:
        exec(attempt)
        done.append(number)
    except PermissionError:
        pass
raise RuntimeError(f"tried {{number + 1}}, and these worked: {{done}}")
"""


@confined
def test_an_answer_reaches_no_file_server_or_process(tmp_path):
    hand_out(folder := tmp_path / "work", ["Al", "Bo"], "--only", RULE)
    (mine := tmp_path / "mine.txt").write_text("the teacher's")
    before, sheet = mine.stat(), next((folder / "bo").iterdir())
    with ExitStack() as stack:
        tcp = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        udp = stack.enter_context(socket.socket(type=socket.SOCK_DGRAM))
        udp.bind(("127.0.0.1", 0))
        local = stack.enter_context(socket.create_server(str(tmp_path / "s"), family=socket.AF_UNIX))
        waiting = [sys.executable, "-c", "import sys; sys.stdin.read()"]
        other = stack.enter_context(subprocess.Popen(waiting, stdin=subprocess.PIPE))
        attempts = [
            f"open('{folder}/assignment.json')",
            f"open('{sheet}')",
            f"os.listdir('{folder}')",
            f"open('{__file__}')",  # the checkout is on sys.path, and has the solutions
            f"open('{folder}/grades.csv', 'w')",
            f"open('{mine}', 'a')",
            f"os.open('{mine}', os.O_RDONLY | os.O_TRUNC)",
            f"os.truncate('{mine}', 0)",
            f"os.chmod('{mine}', 0o777)",
            f"os.chown('{mine}', os.getuid(), -1)",
            f"os.utime('{mine}', (0, 0))",
            f"os.setxattr('{mine}', 'user.a', b'b')",
            f"os.unlink('{mine}')",
            f"os.rename('{mine}', '{mine}.moved')",
            f"os.link('{mine}', 'link')",
            f"os.mkdir('{tmp_path}/new')",
            "open(pathlib.__file__, 'r+')",
            f"socket.socket().connect({tcp.getsockname()})",
            f"socket.socket(type=socket.SOCK_DGRAM).sendto(b'a', {udp.getsockname()})",
            f"socket.socket(socket.AF_UNIX).connect('{local.getsockname()}')",
            f"os.kill({other.pid}, signal.SIGKILL)",
            f"os.pidfd_open({other.pid})",
            f"fcntl.fcntl(0, fcntl.F_SETOWN, {other.pid})",
            f"resource.prlimit({other.pid}, resource.RLIMIT_CORE, (0, 0))",
            f"os.setpriority(os.PRIO_PROCESS, {other.pid}, 19)",
            f"if ctypes.CDLL(None).ptrace(0x4206, {other.pid}, 0, 0): raise PermissionError",
            f"open('/proc/{other.pid}/environ')",
            f"open('/proc/{other.pid}/cmdline')",
            f"os.readlink('/proc/{other.pid}/cwd')",
            "os.fork() or os._exit(0)",
            f"subprocess.run({[sys.executable, '-V']})",
        ]
        write_answers(folder / "al", {RULE: TRYING.format(attempts=attempts)})
        grades(folder)
        assert f"tried {len(attempts)}, and these worked: []" in page_of(folder, "al")
        assert other.poll() is None
        assert select.select([tcp, udp, local], [], [], 0)[0] == []
    assert (mine.stat().st_ctime_ns, mine.read_text()) == (before.st_ctime_ns, "the teacher's")


@confined
def test_an_answer_has_no_secret_and_nothing_of_the_student_before(tmp_path, monkeypatch):
    monkeypatch.setenv("TEACHERS_TOKEN", "abc")
    hand_out(folder := tmp_path / "week-of-secrets", ["Al", "Bo"], "--only", RULE)
    write_answers(folder / "al", {RULE: "import builtins\nbuiltins.LEFT = 1\nopen('left', 'w').close()"})
    looking = f"""
import builtins, contextlib, gc, os, stat, sys
texts = [*sys.argv, *os.environ, *os.environ.values()]
texts += [part for each in gc.get_objects() for part in gc.get_referents(each) if isinstance(part, str)]
frame = sys._getframe().f_back
while frame:
    texts.append(str([value for value in frame.f_locals.values() if isinstance(value, dict | bytes)]))
    frame = frame.f_back
backwards = {[word[::-1] for word in (read_assignment(folder).secret, "TEACHERS_TOKEN", folder.name)]}
found = [word for word in backwards if any(word in text[::-1] for text in texts)]
files = []
for number in range(256):
    with contextlib.suppress(OSError):
        files += [number] if stat.S_ISREG(os.fstat(number).st_mode) else []
raise RuntimeError(f"found {{found}} {{files}} {{os.listdir()}} {{hasattr(builtins, 'LEFT')}}")
"""
    write_answers(folder / "bo", {RULE: looking})
    grades(folder, "--jobs", 1)
    assert "found [] [] [] False" in page_of(folder, "bo")


@confined
def test_an_honest_answer_can_import_compute_and_use_its_folder(tmp_path):
    hand_out(folder := tmp_path / "work", ["Al"], "--only", RULE)
    honest = """
import concurrent.futures, decimal, logging, sqlite3, tempfile, time
import numpy.linalg, numpy.random
import mlirlab
from mlirlab_widgets import Explorer
module = mlirlab.parse("func.func @main(%t: tensor<2xf32>) -> tensor<2xf32> { return %t : tensor<2xf32> }")
assert mlirlab.check(module, mlirlab.bufferize(module).module)
assert "<svg" in mlirlab.draw(module).svg
assert numpy.linalg.det(numpy.eye(2)) == 1
with tempfile.TemporaryDirectory() as place, open(place + "/notes", "w") as file:
    print(time.time(), file=file)
assert concurrent.futures.ThreadPoolExecutor().submit(abs, -1).result() == 1
"""
    write_answers(folder / "al", {RULE: honest + solve(RULE)})
    assert grades(folder)["Al"]["total"] == "3", page_of(folder, "al")


def test_a_flood_of_replies_stops_only_that_answer(tmp_path):
    hand_out(folder := tmp_path / "work", ["Al", "Bo"], "--only", RULE)
    write_answers(folder / "al", {RULE: "import os\nwhile True: os.write(4, b'[' * 1_000_000)"})
    write_answers(folder / "bo", {RULE: solve(RULE)})
    assert [row["status"] for row in grades(folder).values()] == ["crashed", "graded"]


@pytest.fixture
def unconfinable(tmp_path, monkeypatch):
    monkeypatch.setattr(confinement, "obstacle", lambda: "that needs Linux")
    (al,) = hand_out(folder := tmp_path / "work", ["Al"], "--only", f"{PREDICT},{RULE}").values()
    python = f"open({str(tmp_path / 'ran')!r}, 'w').close()\n{solve(RULE)}"
    write_answers(folder / "al", {PREDICT: solve(PREDICT, al.variant), RULE: python})
    (tmp_path / "export.csv").write_text("name,W\nAl,\n")
    return folder


def test_without_confinement_python_runs_only_with_the_flag(unconfinable, tmp_path, capsys):
    folder, export = unconfinable, ("export", unconfinable, tmp_path / "export.csv", "--column", "W")
    for _ in range(2):
        assert command("grade", folder) == 1
        row = rows_in(folder)["Al"]
        assert (row[PREDICT], row[RULE], row["status"]) == ("1", "", "not run")
    assert "--run-unconfined" in capsys.readouterr().err
    assert "no mark yet" in page_of(folder, "al")
    assert command(*export) == 1
    assert command("to-nbgrader", folder, tmp_path / "course") == 1
    assert not (tmp_path / "ran").exists()
    row = grades(folder, "--run-unconfined")["Al"]
    assert (row["total"], row["status"], row["notes"]) == ("4", "graded", "")
    assert command(*export) == 0


@pytest.mark.parametrize("mark", [0, 3])
def test_the_teacher_may_mark_an_answer_that_was_not_run(unconfinable, tmp_path, mark):
    assert command("grade", unconfinable) == 1
    correct(unconfinable, "Al", {RULE: mark})
    assert command("export", unconfinable, tmp_path / "export.csv", "--column", "W") == 0
    assert f"Al,{1 + mark}" in (unconfinable / "grades-to-import.csv").read_text()
    assert grades(unconfinable)["Al"][RULE] == str(mark)
