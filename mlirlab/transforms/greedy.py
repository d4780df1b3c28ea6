"""The greedy driver: it applies patterns until none applies. Upstream: applyPatternsGreedily."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from mlirlab.interfaces.patterns import Pattern
from mlirlab.ir import Error, Op, Rewriter, Span, count, listed
from mlirlab.ir.errors import PassError, blamed_on
from mlirlab.ir.limits import limits

CHANGES_PER_OP = 20
"""A large program is allowed so many changes for each of its ops, beyond `limits.rewrites`."""


class Application(NamedTuple):
    """One pattern has changed the program."""

    pattern: Pattern
    op: Op
    rewriter: Rewriter

    @property
    def change(self) -> str:
        """Such as "moved `%x = memref.load`". It leaves out what only follows from that."""
        deeds = self.rewriter.deeds
        telling = [op for op in deeds if deeds[op] not in ("created", "changed")]
        telling = telling or [op for op in deeds if deeds[op] == "changed"] or list(deeds)
        told = [f"{deeds[op]} {label(op)}" for op in telling]
        return listed(told if len(told) <= 3 else [*told[:2], f"touched {count(len(told) - 2, 'more op')}"])


def label(op: Op) -> str:
    names = ", ".join(repr(result) for result in op.results if result.name)
    return f"`{names} = {op.name}`" if names else f"`{op.name}`"


def applications(
    root: Op, patterns: Sequence[Pattern], rewriter_for: Callable[[Op], Rewriter] = Rewriter.before
) -> Iterator[Application]:
    """Change the ops inside `root`, and give each application just after it.

    A sweep takes the ops in the order of the text, and then again those near a change. The last sweep is one
    that changes nothing.
    """
    by_name: dict[str, list[Pattern]] = {}
    recent: deque[Application] = deque(maxlen=20)
    waiting = deque(root.walk())
    room = limits.rewrites + CHANGES_PER_OP * len(waiting)
    while waiting:
        has_changed, queued = False, set(waiting)
        while waiting:
            op = waiting.popleft()
            queued.remove(op)
            if op.name not in by_name:
                by_name[op.name] = [
                    each for each in patterns if op.name in each.op_names or not each.op_names
                ]
            if not by_name[op.name] or op is root or op.block is None:  # the last has been erased
                continue
            application = _first_to_apply(by_name[op.name], op, rewriter_for(op))
            if application is None:
                continue
            has_changed = True
            recent.append(application)
            yield application
            for other in _touched(application):
                if other.block and other not in queued:
                    queued.add(other)
                    waiting.append(other)
            room -= len(application.rewriter.deeds) + application.rewriter.cloned
            if room < 0:
                raise _endless(recent)
        if has_changed:
            waiting.extend(root.walk())


def _first_to_apply(patterns: Sequence[Pattern], op: Op, rewriter: Rewriter) -> Application | None:
    name, operands, attrs, block, following = op.name, op.operands[:], dict(op.attrs), op.block, op.next
    for pattern in patterns:
        try:
            pattern.function(op, rewriter)
        except (Exception, SystemExit) as problem:
            doing = f"the pattern '{pattern.name}' was applied to {label(op)}"
            raise blamed_on(doing, problem, op.span) from problem
        if not rewriter.deeds:
            is_as_it_was = op.name == name and op.operands == operands and op.attrs == attrs
            if is_as_it_was and op.block is block and op.next is following:
                rewriter.set_insertion_point(op)
                continue
            rewriter.deeds[op] = "changed"  # without the rewriter
        return Application(pattern, op, rewriter)
    return None


def _touched(application: Application) -> list[Op]:
    return [application.op, *application.rewriter.deeds, *application.rewriter.neighbours]


def _endless(recent: Sequence[Application]) -> Error:
    names = list(dict.fromkeys(f"'{each.pattern.name}'" for each in recent))
    span: Span | None = recent[-1].op.span
    if len(names) > 1:
        error = PassError(f"the patterns {listed(names)} never stop: they seem to undo each other", span)
        error.note("let one of them leave alone what the other has made")
    else:
        error = PassError(f"the pattern {names[0]} never stops: it applies again after each change", span)
        error.note("a pattern must return without a change when its work is already done")
    for each in list(recent)[-min(len(names), 4) :]:
        error.note(f"in one of the last steps, '{each.pattern.name}' {each.change}")
    return error.note(f"only if the program really needs more changes: {limits.describe('rewrites')}")
