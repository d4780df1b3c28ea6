"""Which pass broke the program? Each dump of a pipeline is compared with the program that went in.

They are tried in order, and not by halves, because a later pass may hide what an earlier one broke.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from mlirlab.ir import Error, Module, Source, Unsupported
from mlirlab.ir.errors import DominanceError
from mlirlab.parsing import parse
from mlirlab.syntax.diff import diff, hunks
from mlirlab.syntax.parser import UnknownOp
from mlirlab.syntax.pieces import Piece, after_each_pass
from mlirlab.syntax.printer import RESOURCES
from mlirlab.syntax.scripts import without_script
from mlirlab.syntax.text import clean
from mlirlab.tools import real
from mlirlab.tools.check import Incomparable, check
from mlirlab.tools.check.verdicts import Verdict
from mlirlab.tools.real.entries import with_entries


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

    @property
    def is_cleared(self) -> bool:
        return self.verdict is not None and self.verdict.ok

    @property
    def differs(self) -> bool:
        return self.verdict is not None and not self.verdict.ok

    @property
    def is_invalid(self) -> bool:
        """Whether it breaks the rule of dominance, which is the same in every release of MLIR."""
        return isinstance(self.skipped, DominanceError)

    @cached_property
    def text(self) -> str:
        return _without_names(self.module) if self.module else self.dump.text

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
            found = [] if result.is_cleared else [*found, result]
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
        return not self.suspects and last.is_cleared and last.reference is self.program

    def text_before(self, result: PassResult) -> str:
        return self.passes[result.number - 2].text if result.number > 1 else _without_names(self.program)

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
        if self.is_cleared:
            return f"no difference after the last pass, but only {compared} of the {total} were checked"
        return f"the last pass could not be compared with the program ({compared} of {total} were checked)"

    def __repr__(self) -> str:
        suspects, parts = self.suspects, [self.headline()]
        if suspects and suspects[-1].is_invalid:
            parts.append(str(suspects[-1].skipped))
        elif suspects:
            first, last = suspects[0], suspects[-1]
            shown = [f"--- before {first.flag}", f"+++ after {last.flag}"]
            for hunk in hunks(diff(self.text_before(first), last.text), context=3):
                shown += [f"@@ line {hunk[0].index + 1} @@", *(line.sign + line.text for line in hunk)]
            parts += [repr(last.verdict), "\n".join(shown)]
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
    module: Module,
    dumps: str | Source,
    function: str | None = None,
    *,
    inputs: int = 10,
    seed: int = 0,
    **options: Any,
) -> Bisection:
    """Find the first pass after which `module` means something else.

    `dumps` is what `mlir-opt --mlir-print-ir-after-all` printed for it. The rest is as for `check`,
    and so are the `options`: `arguments`, `tolerance` and `real`.
    """
    options |= {"inputs": inputs, "seed": seed}
    own = check(module, module, function, **options)
    if own.counterexample:
        example = repr(own.counterexample).replace("the second program", "it")
        raise Error("the program does not agree with itself, so no pass can be blamed").note(example)
    if not isinstance(dumps, str | Source):
        raise Error(f"expected the text of the dumps, not a {type(dumps).__name__}")
    log = Source(clean(dumps), "<dumps>") if isinstance(dumps, str) else dumps
    found = after_each_pass(log, str(module))
    if not found:
        error = Error(f"{log.name} holds no dump after a pass")
        raise error.note("mlir-opt --mlir-print-ir-after-all prints them to standard error; add 2> FILE")
    results = list(_compared(module, found, function, options))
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
                raise _failure(dump)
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
            result = replace(result, skipped=error)
        yield (last := result)


def _failure(dump: Piece) -> Error:
    """MLIR also says that a pass has failed if the verifier refuses its output."""
    try:
        parse(without_script(dump.source))
    except Error as error:
        if isinstance(error, DominanceError):
            return error
    return Error("the pass failed, and may have left its work half done")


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


def _without_names(module: Module) -> str:
    """MLIR numbers the values afresh, which would make every line of a diff differ."""
    copy = module.clone()
    for op in copy.walk():
        for block in op.blocks:
            block.name = None
        for value in op.defined_values():
            value.name = None
    return str(copy)
