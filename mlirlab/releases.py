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
    see_twin_arguments: bool = False
    """A loop or a call has each buffer that it writes to itself, even if the old contents are not read."""
    keep_unwritten_elements: bool = False
    """An op that writes only a part of its destination needs the old contents of the rest."""
    copy_yielded_slices: bool = False
    """A loop that yields a tensor or a slice from outside always yields a copy of it."""
    copy_for_parallel_inserts: bool = False
    """If a parallel insert would overwrite something that is still read, the reader gets a copy."""
    isolate_threads: bool = False
    """Beyond the slice that it inserts, a thread sees a shared output as it was before the loop."""
    privatize_unread: bool = False
    """An outside tensor that threads write is always privatized, even if nothing reads it."""

    # Faults of tiling and fusion that MLIR 22 still has

    refuse_racing_tiles: bool = False
    """Tiling into threads is refused if two of them would write the same element."""
    refuse_overlapping_operands: bool = False
    """Tiling is refused if it would reorder an op that reads other elements of a buffer that it writes."""
    respect_tile_offsets: bool = False
    """A tile that starts in the middle of a `floordiv`, a `mod` or a packed block reads the right data."""
    clamp_empty_tiles: bool = False
    """The slices of a thread that has no work stay inside their tensors."""
    fuse_outside_reductions: bool = False
    """The producer of a destination stays outside a loop that comes back to the same elements."""
    fuse_only_covered: bool = False
    """Tiles take the place of a producer's whole result only if they cover it."""
    respect_shared_readers: bool = False
    """The producer of a shared output stays outside the loop if a second op reads that output."""
    start_from_own_destination: bool = False
    """A loop that started from a fused producer's second result starts from its second destination."""
    slice_own_tiles_only: bool = False
    """Fusion takes a slice from the loop's own tensor only where no other iteration writes."""
    respect_strides: bool = False
    """A producer is not fused at a slice with strides."""
    respect_effects: bool = False
    """A producer that touches memory is fused only if moving and repeating it changes nothing."""

    # Faults of the GPU mapping in transform scripts that MLIR 22 still has

    order_block_code: bool = False
    """Outside the loops over threads, one thread does a block's writes, and barriers keep the order."""
    share_block_buffers: bool = False
    """A buffer that a block allocates for its threads becomes workgroup memory."""
    keep_needed_barriers: bool = False
    """`sync_after_distribute = false` drops a barrier only if no thread has to wait there."""
    refuse_unsafe_launches: bool = False
    """Mapping is refused if more blocks or threads would change what the rest of the launch does."""

    def but(self, **rules: bool) -> Release:
        """This release with some rules flipped."""
        for name in rules:
            if name not in SWITCHES:
                raise Error(f"a release has no switch '{name}'; it has {', '.join(SWITCHES)}")
        return replace(self, **rules)

    def as_released(self) -> Release:
        """The same without the fixes that no release of MLIR has."""
        return self.but(**{field.name: False for field in fields(self) if field.default is False})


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
