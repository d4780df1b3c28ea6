"""Which pass broke the program? Each dump of a pipeline is compared with the program that went in.

They are tried in order, and not by halves, because a later pass may hide what an earlier one broke.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from mlirlab.ir import Error, Module, Source, Unsupported
from mlirlab.ir.errors import DominanceError
from mlirlab.parsing import parse
from mlirlab.syntax import print_op, read
from mlirlab.syntax.diff import diff, hunks
from mlirlab.syntax.parser import UnknownOp
from mlirlab.syntax.pieces import Piece, after_each_pass, pieces
from mlirlab.syntax.printer import RESOURCES
from mlirlab.syntax.scripts import without_script
from mlirlab.syntax.text import clean
from mlirlab.tools import real
from mlirlab.tools.check import Incomparable, check
from mlirlab.tools.check.verdicts import Verdict
from mlirlab.tools.real.entries import with_entries

_GENERIC = re.compile(r'^ *"(builtin.module|func.func)"\(', re.MULTILINE)


@dataclass(frozen=True, eq=False, repr=False)
class PassResult:
    """The program after one pass. It has a verdict, or else the reason why it was skipped."""

    number: int
    flag: str
    dump: Source
    module: Module | None = None
    reference: Module | None = None
    """What it was compared with: the program that went in, unless a pass has changed the functions' types."""
    verdict: Verdict | None = None
    skipped: Error | None = None
    is_invalid: bool = False
    """Whether the pass has left a program that MLIR's verifier refuses. `skipped` then says why."""
    is_start: bool = False
    """Whether this dump is all that is known of the program, so that the pass cannot be judged."""

    @property
    def is_cleared(self) -> bool:
        return self.verdict is not None and self.verdict.ok

    @property
    def differs(self) -> bool:
        return self.verdict is not None and not self.verdict.ok

    @property
    def is_generic(self) -> bool:
        """An op that breaks its own rules may have no custom form."""
        return self.is_invalid and not isinstance(self.skipped, DominanceError)

    @cached_property
    def text(self) -> str:
        module = self.module or (_unverified(self.dump, self.skipped) if self.is_invalid else None)
        return _without_names(module, self.is_generic) if module else self.dump.text

    def __repr__(self) -> str:
        return f"{self.flag} (pass {self.number})"


@dataclass(frozen=True, eq=False, repr=False)
class Bisection:
    program: Module
    passes: Sequence[PassResult]
    real: bool = False

    @property
    def suspects(self) -> list[PassResult]:
        """The first pass whose output differs or is invalid, with the skipped ones just before it."""
        found: list[PassResult] = []
        for result in self.passes:
            found = [] if result.is_cleared or result.is_start else [*found, result]
            if result.differs or result.is_invalid:
                return found
        return []

    @property
    def unchecked(self) -> list[PassResult]:
        return [result for result in self.passes if result.skipped]

    @property
    def is_cleared(self) -> bool:
        """No pass made a difference, and the last dump was compared with the program itself."""
        last = self.passes[-1]
        return (
            not self.suspects
            and not self.passes[0].is_start
            and last.is_cleared
            and last.reference is self.program
        )

    def text_before(self, result: PassResult) -> str:
        if result.number == 1:
            return _without_names(self.program, result.is_generic)
        earlier = self.passes[result.number - 2]
        return _without_names(earlier.module, True) if result.is_generic and earlier.module else earlier.text

    def headline(self) -> str:
        suspects, total = self.suspects, len(self.passes)
        fault = "changed what the program means"
        if suspects and suspects[-1].is_invalid:
            fault = "made the program invalid"
        if len(suspects) == 1:
            flag, number = suspects[0].flag, suspects[0].number
            return f"{flag} {fault}; it is pass {number} of {total}"
        if suspects:
            return f"one of these passes {fault}: {', '.join(map(repr, suspects))}"
        if not self.unchecked:
            return f"no difference after any pass ({total} checked)"
        compared = total - len(self.unchecked)
        if not compared:
            return "no dump could be compared with the program"
        if self.unchecked == [self.passes[0]] and self.passes[0].is_start:
            return f"no difference after the first dump, but {self.passes[0]!r} could not be checked"
        if self.is_cleared:
            return f"no difference after the last pass, but only {compared} of the {total} were checked"
        return f"the last pass could not be compared with the program ({compared} of {total} were checked)"

    def __repr__(self) -> str:
        suspects, parts = self.suspects, [self.headline()]
        if suspects:
            first, last = suspects[0], suspects[-1]
            shown = [f"--- before {first.flag}", f"+++ after {last.flag}"]
            for hunk in hunks(diff(self.text_before(first), last.text), context=3):
                shown += [f"@@ line {hunk[0].index + 1} @@", *(line.sign + line.text for line in hunk)]
            parts += [str(last.skipped) if last.is_invalid else repr(last.verdict), "\n".join(shown)]
            if isinstance(last.skipped, DominanceError):
                parts.append(
                    "With -o PAGE.html, bisect also draws the use that its definition does not dominate."
                )
        for result in self.unchecked:
            if not suspects or result.number < suspects[-1].number:
                parts.append(f"skipped {result!r}: " + str(result.skipped).partition("\n")[0])
        if not self.real and any(isinstance(each.skipped, UnknownOp | Unsupported) for each in self.passes):
            parts.append("With --real, an installed MLIR reads and runs what mlirlab cannot.")
        if not suspects:
            notes: dict[str, None] = {}
            engines: dict[str, list[str]] = defaultdict(list)
            for result in self.passes:
                if result.verdict:
                    notes |= dict.fromkeys(result.verdict.notes)
                    engines[result.verdict.engines].append(str(result.number))
            lines = [f"for pass {', '.join(numbers)}, {said}" for said, numbers in engines.items() if said]
            parts.append("\n".join(f"note: {note}" for note in [*lines, *notes]))
        return "\n\n".join(filter(None, parts))


def bisect(
    module: Module | None,
    dumps: str | Source,
    function: str | None = None,
    *,
    inputs: int = 10,
    seed: int = 0,
    **options: Any,
) -> Bisection:
    """Find the first pass after which `module` means something else.

    `dumps` is what `mlir-opt --mlir-print-ir-after-all` printed for it. The rest is as for `check`,
    and so are the `options`: `arguments`, `tolerance` and `real`. With no `module`, the log's first
    program is taken.
    """
    options |= {"inputs": inputs, "seed": seed}
    if not isinstance(dumps, str | Source):
        raise Error(f"expected the text of the dumps, not a {type(dumps).__name__}")
    log = Source(clean(dumps), "<dumps>") if isinstance(dumps, str) else dumps
    starts_late = False
    if module is None:
        first = pieces(log)[0]
        module = real.read(without_script(first.source), real.require() if options.get("real") else None)
        starts_late = first.when == "after"
    own = check(module, module, function, **options)
    if own.counterexample:
        example = repr(own.counterexample).replace("the second program", "it")
        raise Error("the program does not agree with itself, so no pass can be blamed").note(example)
    found = after_each_pass(log, str(module))
    if not found:
        error = Error(f"{log.name} holds no dump after a pass")
        raise error.note("mlir-opt --mlir-print-ir-after-all prints them to standard error; add 2> FILE")
    results = list(_compared(module, found, function, options))
    if starts_late:
        unknown = Error(
            "the log lacks the program before this pass; give it, or use --mlir-print-ir-before-all"
        )
        results[0] = replace(results[0], verdict=None, skipped=unknown, is_start=True)
    return Bisection(module, _with_counterexample_replayed(results, options), bool(options.get("real")))


def _compared(
    program: Module, dumps: Sequence[Piece], function: str | None, options: dict[str, Any]
) -> Iterator[PassResult]:
    mlir_opt = real.require() if options.get("real") else None
    reference, module, last = program, program, None
    for number, dump in enumerate(dumps, 1):
        result = PassResult(number, dump.flag or "a pass with no flag", dump.source)
        try:
            if dump.label.endswith(" failed"):
                raise Error("the pass failed, and may have left its work half done")
            if not dump.lines:
                raise Error("the log ends before this pass's output; use --mlir-print-ir-after-all")
            module = with_entries(real.read(without_script(dump.source), mlir_opt), module)
            if RESOURCES in program.attrs:
                module.attrs.setdefault(RESOURCES, program.attrs[RESOURCES])
            result = replace(result, module=module, reference=reference)
            if last and last.verdict is not None and last.text == result.text:
                result = replace(result, verdict=last.verdict)
            else:
                verdict = check(reference, module, function, **options)
                if verdict.doubt:
                    raise Error(verdict.doubt)
                notes = tuple(note for note in verdict.notes if "bisect tries each" not in note)
                result = replace(result, verdict=replace(verdict, notes=notes))
        except Incomparable as error:
            result, reference = replace(result, skipped=error), module  # later passes can still be judged
            options = options | {"arguments": None}
        except Error as error:
            fault = None if result.module else _fault_in(dump, dumps[: number - 1])
            result = replace(result, skipped=fault or error, is_invalid=fault is not None)
        yield (last := result)


def _fault_in(dump: Piece, earlier: Sequence[Piece]) -> Error | None:
    """Why the dump is no valid program, if that is certain. One that we merely cannot read has no fault.

    The rule of dominance is the same in every release. For the other rules we need MLIR's word: it says that
    the pass has failed, or it falls back on the generic form, in which it prints whatever is invalid.
    """
    source = without_script(dump.source)
    has_failed, is_generic = dump.label.endswith(" failed"), _GENERIC.search(source.text) is not None
    turned_generic = is_generic and not any(_GENERIC.search(other.source.text) for other in earlier[-1:])
    try:
        parse(source)
    except DominanceError as error:
        return error
    except (UnknownOp, Unsupported):
        pass
    except Error as error:
        if (has_failed or turned_generic) and _unverified(source, error):
            return error
    complaints = re.findall(r"^\S+: error: (.*)", dump.file.text, re.MULTILINE)
    if has_failed and turned_generic and complaints:
        return Error(f"MLIR says: {complaints[-1]}")
    return None


def _unverified(dump: Source, error: Error | None) -> Module | None:
    if isinstance(error, DominanceError):
        return error.module
    try:
        return read(without_script(dump))
    except Error:
        return None


def _with_counterexample_replayed(results: list[PassResult], options: dict[str, Any]) -> list[PassResult]:
    """A later dump may suggest the telling input, so the passes that were cleared must face it too."""
    broken = next((result for result in results if result.differs), None)
    if broken is None or broken.verdict is None or (case := broken.verdict.counterexample) is None:
        return results
    options = options | {"arguments": case.arguments, "inputs": 1}
    for at, result in enumerate(results[: broken.number]):
        if result.is_cleared and result.module and result.reference and result.reference is broken.reference:
            try:
                if not (verdict := check(result.reference, result.module, case.function, **options)):
                    results[at] = replace(result, verdict=verdict)
            except Error as error:
                results[at] = replace(result, verdict=None, skipped=error)
    return results


def _without_names(module: Module, generic: bool = False) -> str:
    """MLIR numbers the values afresh, which would make every line of a diff differ."""
    copy = module.clone()
    for op in copy.walk():
        for block in op.blocks:
            block.name = None
        for value in op.defined_values():
            value.name = None
    return print_op(copy, generic)
