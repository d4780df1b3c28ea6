"""Clean-ups that keep a program readable. None changes what it computes."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from typing import Any

from mlirlab import dialects
from mlirlab.analysis.dominance import Dominance
from mlirlab.dialects.tensor.folds import INSERTS, rank_reduce_insert
from mlirlab.interfaces.folding import FOLDS
from mlirlab.interfaces.ops import STRUCTURED, effects
from mlirlab.interfaces.patterns import Pattern
from mlirlab.ir import Block, Module, Op, Region, Rewriter, Trait, Value, count
from mlirlab.transforms.greedy import applications
from mlirlab.transforms.steps import Recorder, Transformed

dialects.load("folds")


def cse(module: Module) -> Transformed[None]:
    """Compute each thing once: an op gives way to an equal one that dominates it. Unused ops go too."""
    return Transformed(module, lambda copy, recorder: simplify(copy, recorder, fold=False, merge=True))


def canonicalize(module: Module) -> Transformed[None]:
    """Apply each op's folds until none applies, and remove what is unused."""
    return Transformed(module, lambda copy, recorder: simplify(copy, recorder, fold=True, merge=False))


def simplify(root: Op, recorder: Recorder, *, fold: bool, merge: bool) -> None:
    """Either of the two, or both, inside `root` itself."""
    if fold:
        _remove_unused(root, recorder)
        while fold_everything(root, recorder):
            _remove_unused(root, recorder)
    if merge:
        if merged := merge_duplicates(root):
            recorder.step(f"Merge {count(merged, 'repeated op')}", "An equal op has always run before.")
        _remove_unused(root, recorder)


def drop_unit_dimensions(module: Module) -> Transformed[None]:
    """Let each insert, parallel or not, take a source without its dimensions of size 1."""

    def rewrite(module: Module, recorder: Recorder) -> None:
        for each in applications(module, [Pattern(rank_reduce_insert, INSERTS)]):
            recorder.step(f"Drop unit dimensions from {each.op.name}", each.pattern.reason)

    return Transformed(module, rewrite)


def _remove_unused(root: Op, recorder: Recorder) -> None:
    if removed := remove_unused(op for op in root.walk(post_order=True) if op is not root):
        recorder.step(
            f"Remove {count(removed, 'unused op')}", "Nothing needs the result, and there is no other effect."
        )


# Removing ops whose results nobody uses


def is_unused(op: Op) -> bool:
    """Reading and allocating do not count as effects if nobody looks at the outcome."""
    if op.block is None or any(result.uses for result in op.results):
        return False
    if op.has(Trait.TERMINATOR) or op.has(Trait.ISOLATED) or "sym_name" in op.attrs:
        return False
    return _does_nothing(op)


def _does_nothing(op: Op) -> bool:
    if op.has(Trait.RECURSIVE_EFFECTS):
        return all(_does_nothing(inner) for block in op.blocks for inner in block.ops)
    return effects(op) <= {"read", "allocate"}


def remove_unused(suspects: Iterable[Op]) -> int:
    """Erase those that are unused, then whatever only they used, and say how many ops that was."""
    pending, removed = list(suspects), 0
    while pending:
        op = pending.pop()
        if is_unused(op):
            rewriter = Rewriter.before(op)
            rewriter.erase_op(op)
            pending += rewriter.neighbours
            removed += 1
    return removed


# Applying folds, and keeping constants in one place


def fold_everything(module: Op, recorder: Recorder) -> bool:
    """True if any fold has applied."""
    changed = False
    for application in applications(module, FOLDS):
        recorder.step(f"Fold {application.op.name}", application.pattern.reason)
        changed = True
    if gather_constants(module):
        recorder.step(
            "Gather the constants", "Each constant is needed only once, at the start of its function."
        )
    return changed


def gather_constants(root: Op, movable: Callable[[Op], bool] = lambda op: True) -> bool:
    """Move constants to the start of their function, where equal ones become one. True if any moved."""
    homes: dict[Block, dict[Any, Op]] = {}
    ends: dict[Block, Op] = {}
    changed = False
    for op in root.walk():
        home = _home(op) if op.has(Trait.CONSTANT) else None
        if home is None:
            continue
        gathered, key = homes.setdefault(home, {}), frozenset(op.attrs.items())
        in_place = op.block is home and op.previous is ends.get(home)
        if key in gathered and movable(op):
            Rewriter.before(op).replace_op(op, gathered[key])
            changed = True
        elif in_place or movable(op):
            if not in_place:
                Rewriter(home, ends[home].next if home in ends else home.first).insert(op)
            gathered.setdefault(key, op)
            ends[home], changed = op, changed or not in_place
    return changed


def _home(constant: Op) -> Block | None:
    """The entry block of the nearest region that may not, or might not, use values from outside."""
    for op in constant.ancestors():
        parent = op.parent
        if parent and op.block and op.block.region and (parent.has(Trait.ISOLATED) or not parent.definition):
            return op.block.region.blocks[0]
    return None


# Common subexpressions: an op is not needed if an equal one dominates it

Known = dict[Hashable, Op]


def merge_duplicates(root: Op, removable: Callable[[Op], bool] = lambda op: True) -> int:
    """Walk down the dominator tree, remembering the ops on the way. Gives the number of ops removed."""
    dominance, removed = Dominance(root), 0

    def visit_region(region: Region, known: Known) -> None:
        children: dict[Block | None, list[Block]] = defaultdict(list)
        if len(region.blocks) > 1:
            for block, parent in dominance.tree(region).parent.items():
                children[parent].append(block)
        pending: list[Block | list[Hashable]] = list(region.blocks[:1])
        while pending:
            if isinstance(item := pending.pop(), Block):
                pending += [visit_block(item, known), *children[item]]
            else:  # all that the block dominates is done, so its ops are forgotten
                for key in item:
                    del known[key]

    def visit_block(block: Block, known: Known) -> list[Hashable]:
        nonlocal removed
        added: list[Hashable] = []
        reads: Known = {}  # these hold only until the next write
        for op in block.ops:
            for region in op.regions:
                visit_region(region, known if op.definition and not op.has(Trait.ISOLATED) else {})
            if op.regions and op not in STRUCTURED:
                reads.clear()
            elif not (does := effects(op)) <= {"read"}:
                reads = reads if does == {"allocate"} else {}
            elif op.results and not op.has(Trait.TERMINATOR):
                table, key = reads if does else known, _key(op, {})
                if key not in table:
                    table[key] = op
                    added += [key] if table is known else []
                elif removable(op):
                    Rewriter.before(op).replace_op(op, table[key])
                    removed += 1
        return added

    for region in root.regions:
        visit_region(region, {})
    return removed


def _key(op: Op, local: dict[Value, int]) -> Hashable:
    """Equal for ops that compute the same. Values defined inside an op are numbered, since they differ."""
    operands: Any = tuple(local.get(value, value) for value in op.operands)
    bodies = []
    for block in op.blocks:
        for value in [*block.arguments, *(result for inner in block.ops for result in inner.results)]:
            local[value] = len(local)
        bodies.append(tuple(_key(inner, local) for inner in block.ops))
    operands = frozenset(operands) if op.has(Trait.COMMUTATIVE) else operands
    return op.name, operands, frozenset(op.attrs.items()), tuple(r.type for r in op.results), tuple(bodies)
