"""What keeps a student's Python away from everything else on the teacher's machine. It needs Linux.

Landlock decides which files a process may open. It does not cover a file's mode or times, and only recent
kernels let it cover sockets and signals. So a seccomp filter refuses every system call that is not listed
here. Neither needs privileges, and neither can be undone.
"""

import errno
import os
import site
import sys
import sysconfig
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from mlirlab.ir import Error

LARGEST_FILE = 100_000_000
"""Bytes in one file of the scratch folder."""

_NEEDED_TO_START = (
    *("PYTHONHOME", "PYTHONPATH", "PYTHONNOUSERSITE", "PYTHONDONTWRITEBYTECODE"),
    *("LD_LIBRARY_PATH", "XDG_CACHE_HOME", "SYSTEMROOT", "APPDATA", "LOCALAPPDATA"),
)
_SHARED_LIBRARIES = ("/lib", "/lib64", "/usr/lib", "/usr/lib64", "/etc/ld.so.cache")

_HARMLESS_CALLS = {
    "memory": "brk mmap mprotect mremap munmap",
    "open files": "close dup dup2 dup3 fstat fsync ftruncate getdents64 lseek pipe pipe2 pread64 pwrite64 "
    "read readv write writev",
    "paths, which imports look at": "access chdir faccessat faccessat2 getcwd lstat newfstatat readlink "
    "readlinkat stat statx",
    "paths, which Landlock guards": "mkdir mkdirat rename renameat renameat2 rmdir unlink unlinkat",
    "threads": "exit exit_group futex rseq sched_getaffinity sched_yield set_robust_list",
    "its own signals": "alarm restart_syscall rt_sigaction rt_sigprocmask rt_sigreturn setitimer sigaltstack",
    "time": "clock_getres clock_gettime clock_nanosleep getrusage gettimeofday nanosleep poll ppoll pselect6 "
    "select time times",
    "facts about itself": "getegid geteuid getgid getpid getrandom gettid getuid uname",
}
_CLONE_THREAD = 0x10000


@cache
def obstacle() -> str:
    """Why this machine cannot confine a process, or nothing if it can."""
    if sys.platform != "linux":
        return "that needs Linux"
    try:
        import landlock

        landlock.landlock_abi_version()
    except (ImportError, OSError, ValueError):
        return "that needs Landlock, which is part of Linux 5.13 and later, and may be turned off"
    try:
        import pyseccomp  # noqa: F401 (this looks for the library)
    except (ImportError, OSError, RuntimeError):
        return "that needs the system's library libseccomp"
    return ""


def clean_environment() -> dict[str, str]:
    """A process can read the variables that it started with, even after they are deleted."""
    names = [name for name in os.environ if name in _NEEDED_TO_START or name.startswith("MLIRLAB_LIMIT_")]
    return {name: os.environ[name] for name in names} | {"PYTHONUSERBASE": site.getuserbase()}


def confine() -> None:
    """From now on, this process can only compute, import, and use the files of its working folder."""
    if len(list(Path("/proc/self/task").glob("*"))) > 1:
        raise Error("a thread is running already, and only new ones can be confined")
    import resource  # Windows does not have it

    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    if resource.getrlimit(resource.RLIMIT_FSIZE)[1] == resource.RLIM_INFINITY:
        resource.setrlimit(resource.RLIMIT_FSIZE, (LARGEST_FILE, LARGEST_FILE))
    import pyseccomp  # noqa: F401 (it runs a program to find its library, so this cannot wait)

    _restrict_files()
    _restrict_calls()


def _python_and_packages() -> list[Path]:
    """Not all of `sys.path`: a checkout is on it, with the solutions and perhaps with a class."""
    paths = [Path(sysconfig.get_path("stdlib")), Path(sys.base_prefix, "lib"), *map(Path, _SHARED_LIBRARIES)]
    for entry in map(Path, sys.path):
        if entry.name in ("site-packages", "dist-packages", "lib-dynload"):
            paths.append(entry)
    for package in "mlirlab", "mlirlab_widgets", "numpy":
        if spec := find_spec(package):
            paths += map(Path, spec.submodule_search_locations or [])
    return [path for path in paths if path.exists()]


def _restrict_files() -> None:
    from landlock import FSAccess, Ruleset

    rules = Ruleset()
    for path in _python_and_packages():
        rules.allow(
            path, rules=FSAccess.READ_FILE | FSAccess.READ_DIR if path.is_dir() else FSAccess.READ_FILE
        )
    rules.allow(os.devnull, rules=FSAccess.READ_FILE | FSAccess.WRITE_FILE)
    rules.allow(Path.cwd())
    rules.apply()


def _restrict_calls() -> None:
    import fcntl
    import termios

    from pyseccomp import ALLOW, EQ, ERRNO, MASKED_EQ, Arch, Arg, SyscallFilter, resolve_syscall

    calls = SyscallFilter(ERRNO(errno.EPERM))

    def allow(name: str, *conditions: Arg) -> None:
        if resolve_syscall(Arch.NATIVE, name) >= 0:  # no processor has them all
            calls.add_rule(ALLOW, name, *conditions)

    for names in _HARMLESS_CALLS.values():
        for name in names.split():
            allow(name)
    for name, flags in ("open", 1), ("openat", 2):
        # Before Linux 6.2, Landlock lets a file that may only be read be emptied as it is opened.
        allow(name, Arg(flags, MASKED_EQ, os.O_ACCMODE | os.O_TRUNC, os.O_RDONLY))
        allow(name, Arg(flags, MASKED_EQ, os.O_ACCMODE, os.O_WRONLY))
        allow(name, Arg(flags, MASKED_EQ, os.O_ACCMODE, os.O_RDWR))
    for command in fcntl.F_DUPFD_CLOEXEC, fcntl.F_GETFD, fcntl.F_SETFD, fcntl.F_GETFL:
        allow("fcntl", Arg(1, EQ, command))
    for command in termios.FIOCLEX, termios.FIONCLEX:
        allow("ioctl", Arg(1, EQ, command))
    for name in "kill", "tgkill":
        allow(name, Arg(0, EQ, os.getpid()))
    allow("prlimit64", Arg(0, EQ, 0), Arg(2, EQ, 0))  # it may read its own limits
    allow("clone", Arg(0, MASKED_EQ, _CLONE_THREAD, _CLONE_THREAD))
    calls.add_rule(ERRNO(errno.ENOSYS), "clone3")  # a filter cannot see its flags, and libc then uses clone
    calls.load()
