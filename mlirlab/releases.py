"""A release of MLIR, as the handful of rules that the lessons are about.

There is one implementation of each pass. A release only sets these switches, and a learner can flip
any of them alone: `release(22).but(repetitive_threads=False)`.

Each switch is a fix. Release 22 has the first six. With no release named, all of them are on.
"""

from __future__ import annotations

from dataclasses import dataclass, fields, replace

from mlirlab.ir import Error


@dataclass(frozen=True)
class Release:
    """The rules of one release, or of a what-if between two."""

    number: int
    """Picks the spelling that is printed."""
    shared_outs: bool
    """The parallel loop captures its destinations as `shared_outs`."""
    repetitive_threads: bool
    """Its body is a repetitive region, so a written outside tensor that is read gets privatized."""
    privatize_written: bool
    """An outside tensor that is only written gets privatized too."""
    shared_outs_always_read: bool
    """A shared output counts as read even if its block argument is not."""
    rewire_destinations_only: bool
    """Tiling rewires only destination slices to `iter_args`."""
    launch_attributions: bool
    """`gpu.launch` takes memory attributions."""

    # Faults of bufferization that MLIR 22 still has

    see_later_blocks: bool = False
    """A write in a later block can hurt a read of an earlier block's argument."""
    see_branch_loops: bool = False
    """A loop made of `cf` branches also repeats the ops that are nested in its blocks."""
    see_plain_loops: bool = False
    """The bodies of `affine.for`, `affine.parallel` and `scf.parallel` are repetitive regions."""
    see_crossed_inserts: bool = False
    """One insert of a parallel loop can overwrite what another has yet to read."""
    see_constant_results: bool = False
    """A constant stays read-only when a function returns it or a loop yields it."""
    see_twin_results: bool = False
    """Two results of one call or loop can share a buffer."""
    copy_yielded_slices: bool = False
    """A loop that yields a slice from outside yields a copy of it."""
    copy_for_parallel_inserts: bool = False
    """If a parallel insert would overwrite something that is still read, the reader gets a copy."""
    isolate_threads: bool = False
    """Beyond the slice that it inserts, a thread sees a shared output as it was before the loop."""
    privatize_unread: bool = False
    """An outside tensor that threads write is privatized even if nothing reads it."""

    def but(self, **rules: bool) -> Release:
        """This release with some rules flipped."""
        for name in rules:
            if name not in SWITCHES:
                raise Error(f"a release has no switch '{name}'; it has {', '.join(SWITCHES)}")
        return replace(self, **rules)


SWITCHES = [field.name for field in fields(Release) if field.name != "number"]

RELEASES = {
    15: Release(15, False, False, False, False, False, False),
    16: Release(16, True, True, False, False, True, False),
    22: Release(22, True, True, True, True, True, True),
}

ALL_FIXES = RELEASES[22].but(**dict.fromkeys(SWITCHES, True))


def release(which: int | Release | None = None) -> Release:
    """The rules of MLIR 15, 16 or 22. With no number, those of 22 with every known fault fixed."""
    if which is None:
        return ALL_FIXES
    if isinstance(which, Release):
        return which
    if which not in RELEASES:
        raise Error(f"there are rules for releases 15, 16 and 22, not for {which!r}")
    return RELEASES[which]
