"""What the tiling transformations share while they work on one module, and the evidence that they leave."""

from collections import Counter
from dataclasses import dataclass, field

from mlirlab.analysis.verifier import verify
from mlirlab.dialects.linalg.tiling import tileable
from mlirlab.interfaces.folding import is_whole
from mlirlab.interfaces.subsets import EXTRACTION
from mlirlab.interfaces.tiling import TilingInterface
from mlirlab.ir import INDEX, LimitError, Module, Op, is_tensor
from mlirlab.ir.limits import limits
from mlirlab.releases import Release
from mlirlab.transforms.cleanup import gather_constants, merge_duplicates, remove_unused
from mlirlab.transforms.steps import Recorder
from mlirlab.transforms.tiling.rewiring import RewiringRule, Wire, rule_of


@dataclass
class Tiling:
    """What was done, in terms of the ops of the new module."""

    loops: list[Op] = field(default_factory=list)
    """Outermost first."""
    tiled: list[Op] = field(default_factory=list)
    """The tiles of the ops that were asked for."""
    fused: list[Op] = field(default_factory=list)
    """The tiles, or copies, of producers."""
    unfused: list[Op] = field(default_factory=list)
    """The producers that stay outside a loop, because fusing them could change the result."""
    rewired: list[Wire] = field(default_factory=list)
    kept: list[Wire] = field(default_factory=list)
    """The uses of an init that stay as they are."""

    @property
    def miswired(self) -> list[Wire]:
        """What was rewired although it is no destination. Only the old rule does that."""
        return [wire for wire in self.rewired if not wire.is_destination]


class Session:
    """One run of a script, or one call from Python."""

    def __init__(
        self, module: Module, recorder: Recorder, release: Release, rule: RewiringRule | None = None
    ) -> None:
        self.module, self.recorder, self.release = module, recorder, release
        self.rule = rule or rule_of(release)
        self.evidence = Tiling()
        self.leftovers: list[Op] = []
        """Producers that may be unused by now. As in MLIR, the rest of a script still sees them."""
        self.ops = list(module.walk())
        """Those of the module as it was given."""
        self._tiles: Counter[tuple[Op, Op]] = Counter()
        self._warned: set[tuple[object, str]] = set()

    def warn(self, op: Op, message: str) -> None:
        """Several tiles of one op share its place, and one warning is enough for them."""
        if (op.span or op, message) not in self._warned:
            self._warned.add((op.span or op, message))
            self.recorder.warn(op, message)

    def count_tile(self, producer: Op, loop: Op) -> None:
        """As in MLIR, each path to a producer gets a tile. In a chain of `x + x`, each op doubles them."""
        self._tiles[producer, loop] += 1
        if self._tiles[producer, loop] > limits.fused_tiles:
            problem = "would get too many fused tiles, one for each path from it to the tiled op"
            error = producer.error(f"{problem}; {limits.describe('fused_tiles')}", LimitError)
            raise error.note("fuse fewer producers, or merge them first with --linalg-fuse-elementwise-ops")

    def leave_unfused(self, producer: Op, reason: str) -> None:
        """Say that a producer stays where it is. The `reason` follows the word "because"."""
        self.warn(producer, f"'{producer.name}' is not fused, because {reason}")
        if producer not in self.evidence.unfused:
            self.evidence.unfused.append(producer)
            self.recorder.step(
                f"Leave {label(producer)} outside the loop", f"It is not fused, because {reason}."
            )

    def finish(self) -> Tiling:
        """Tidy what was made, and nothing else: the user's other ops stay as written."""
        evidence, original = self.evidence, set(self.ops)
        made = [op for op in self.module.walk() if op not in original]
        new, wired = set(made), {wire.use.op for wire in evidence.rewired + evidence.kept}
        for op in (op for op in made if op in EXTRACTION and op not in wired):
            if is_tensor(op.result.type) and is_whole(op, op.operands[0], op.result):
                op.replace_with(op.operands[:1])
        wanted = {*evidence.loops, *evidence.tiled}  # asked for, even if the original's result was unused
        remove_unused([*self.leftovers, *(op for op in made if op not in wanted)])
        gather_constants(self.module, new.__contains__)
        merge_duplicates(self.module, lambda op: op in new and op.results[0].type == INDEX)
        verify(self.module)
        self.recorder.step(
            "Tidy up", "Producers that nothing uses any more go away, and equal sizes are computed once."
        )
        alive = set(self.module.walk())
        for ops in (evidence.loops, evidence.tiled, evidence.fused, evidence.unfused):
            ops[:] = [op for op in ops if op in alive]
        for wires in (evidence.rewired, evidence.kept):
            wires[:] = [wire for wire in wires if wire.use.op in alive and wire.operand.op in alive]
        return evidence


def tiling_of(op: Op) -> TilingInterface:
    found = tileable(op)
    if found is None:
        raise op.error(
            "cannot be tiled: only ops implementing TilingInterface are supported, such as linalg's"
        )
    return found


def label(op: Op) -> str:
    """An op as a step's title names it."""
    name = op.results[0].name if op.results else None
    return f"{op.name} (%{name.partition('#')[0]})" if name else op.name
