"""What a change does to the account, in words."""

from collections.abc import Iterator

from mlirlab.analysis.sizes import bytes_text
from mlirlab.tools.account.account import Account
from mlirlab.tools.account.lifetimes import peak_of

LITTLE = 0.1
"""A gain is little if it is less than this share of the bytes that are no longer copied."""


def effect(before: Account, after: Account) -> str:
    parts = ["MLIR now accepts the program"] if before.cost.refused and not after.cost.refused else []
    if before.faults and not after.faults:
        parts.append("MLIR can no longer miscompile the program")
    for name, old, new in (
        ("copies", before.copied, after.copied),
        ("allocations", before.allocated, after.allocated),
        ("fills", before.written_by("linalg.fill"), after.written_by("linalg.fill")),
    ):
        if old != new or name != "fills":
            parts.append(f"{name} {old.count:,} → {new.count:,} ({old.size} → {new.size})")
    parts.append(f"bytes written {before.written.size} → {after.written.size}")
    parts.append(f"peak {_peak_text(before)} → {_peak_text(after)}")
    return ", ".join(parts)


def _peak_text(account: Account) -> str:
    peak = peak_of(account)
    return "dynamic size" if peak is None else bytes_text(peak)


def little_gain(before: Account, after: Account) -> Iterator[str]:
    """A sentence, if other writes have taken the place of the copies."""
    not_copied = before.copied.weight - after.copied.weight
    not_written = before.written.weight - after.written.weight
    is_repair = before.cost.refused > after.cost.refused or len(before.faults) > len(after.faults)
    if is_repair or not_copied <= 0 or not_written >= LITTLE * not_copied:
        return
    if (peak_of(before) or 0) - (peak_of(after) or 0) < LITTLE * not_copied:
        yield (
            "This gains little: other ops now write about as many bytes as those copies did, and the peak "
            "hardly falls. It saves only the reading of what was copied."
        )
