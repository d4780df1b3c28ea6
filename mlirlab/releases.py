"""A release of MLIR, as the handful of rules that the lessons are about.

There is one implementation of each pass. A release only sets these switches, and a learner can flip
any of them alone: `release(22).but(repetitive_threads=False)`.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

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

    def but(self, **rules: bool) -> Release:
        """This release with some rules flipped."""
        return replace(self, **rules)


RELEASES = {
    15: Release(15, False, False, False, False, False, False),
    16: Release(16, True, True, False, False, True, False),
    22: Release(22, True, True, True, True, True, True),
}


def release(which: int | Release) -> Release:
    """The rules of MLIR 15, 16 or 22."""
    if isinstance(which, Release):
        return which
    if which not in RELEASES:
        raise Error(f"there are rules for releases 15, 16 and 22, not for {which!r}")
    return RELEASES[which]
