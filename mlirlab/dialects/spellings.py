"""Between today's spelling of an op and that of MLIR 15 or 16."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from mlirlab.ir import DEFINITIONS, Interface, Op
from mlirlab.syntax.forms import FORMS, UPGRADE

DOWNGRADE: Interface[Callable[[Op, int], None]] = Interface("how an older release wrote it")
"""Rewrites a valid op for release 15 or 16. The result is only good for printing."""

OLD_NAMES: set[str] = set()
"""Names that are read, but become something newer at once."""


def renamed(old: str, new: str) -> None:
    """An op that has only changed its name."""
    DEFINITIONS[old] = replace(DEFINITIONS[new], name=old)
    FORMS.table[old] = FORMS.table[new]
    OLD_NAMES.add(old)
    UPGRADE.register(old)(lambda op: setattr(op, "name", new))
    DOWNGRADE.register(new)(lambda op, _release: setattr(op, "name", old))
