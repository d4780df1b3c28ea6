"""The account of a program in words: totals first, and then the causes. `mlirlab explain` prints this."""

import re
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain

from mlirlab.analysis.bufferization.decisions import mention
from mlirlab.analysis.bufferization.evidence import TO_LINALG, Analysis
from mlirlab.analysis.bufferization.yields import yield_errors
from mlirlab.analysis.sizes import bytes_text
from mlirlab.ir import Diagnostic, Error, Span, Trait, Unsupported, count
from mlirlab.syntax.scripts import scripts_in
from mlirlab.tools.account.account import Account, Item, Total
from mlirlab.tools.account.causes import ALIASING, LESSONS, REMEDIES, SECTION
from mlirlab.tools.account.lifetimes import Heap, heap
from mlirlab.tools.fix.arguments import describe, mark_writable, overwritten
from mlirlab.tools.fix.effects import effect
from mlirlab.tools.fix.repairs import faults_of_script
from mlirlab.tools.fix.trials import (
    Advice,
    Trial,
    advise,
    advise_together,
    compare,
    edited,
    other_pipelines,
    repairs,
    side_effects,
)
from mlirlab.tools.what_if import is_quick, what_if
from mlirlab.transforms.bufferize.hazards import hazards

TOP = 5
"""So many causes are shown, unless more are asked for."""
EXAMPLES = 2
"""Of each cause, so many of the largest items."""
DIFF_LINES, WIDTH = 8, 110
PROTECTION = "{bufferization.writable = false}"
UNAPPLIED_SCRIPT = (
    "The file has a transform script, which was not applied, so this is the account of the program as it is "
    "written. To apply the script first, give `mlirlab explain` the flag --transform-interpreter."
)
ADVISED_OPS = 1_500
"""Each trial costs another account, so a larger program gets just one, for all its causes together."""


def summary(analysis: Analysis) -> str:
    decisions, copies = analysis.decisions, analysis.copies
    if not decisions:
        return "No op has a tensor operand, so there is nothing to decide."
    in_place, filled = sum(d.in_place for d in decisions), sum(copy.keeps_contents for copy in copies)
    text = f"MLIR keeps {in_place} of {count(len(decisions), 'tensor operand')} in place."
    if copies:
        buffers = count(len(copies), "new buffer")
        text += f" It allocates {buffers}, and makes {count(filled, 'copy', 'copies')}."
    return text


def problems(analysis: Analysis) -> list[Error | Diagnostic]:
    """What MLIR gets wrong, what it refuses, and what we cannot know."""
    return [*hazards(analysis), *_obstacles(analysis)]


def refusals(analysis: Analysis) -> list[Error]:
    """Why MLIR would not bufferize the program at all."""
    problem = f"was not bufferized, as MLIR cannot bufferize arithmetic on tensors; run {TO_LINALG} first"
    return [*(op.error(problem) for op in analysis.refused_ops()), *yield_errors(analysis)]


def _obstacles(analysis: Analysis) -> list[Error | Diagnostic]:
    refused = set(analysis.refused_ops())
    unknown = [
        op.warning(
            f"mlirlab does not know how {op.name} treats buffers. As under allow-unknown-ops, it is assumed "
            "to read and write all its tensors; real MLIR may know better"
        )
        for op in analysis.unknown_ops()
        if op not in refused
    ]
    return [*refusals(analysis), *unknown]


def miscompile(account: Account, top: int | None = TOP) -> str:
    """What comes before any count: where MLIR may give a wrong program. Mostly it is empty."""
    of_script = faults_of_script(account)
    found = [*(fault.warning for fault in account.faults), *of_script]
    if not found:
        return ""
    shown = found[: None if top is None else max(top, 1)]
    lines = [f"MLIR {account.analysis.state.release.number} may miscompile this program.", *map(str, shown)]
    if rest := len(found) - len(shown):
        lines.append(f"  and {count(rest, 'more place')}; --all shows them")
    if account.faults:
        checked = compare(account.analysis.module, account.buffers)
        lines.append(_entry("on buffers", checked.sentence))
        rounds = repairs(account)
        if rounds and not rounds[-1].after.faults:
            way_out = f"`mlirlab fix` repairs it: {effect(account, rounds[-1].after)}."
        else:
            way_out = "none found. `mlirlab fix` cannot repair all of this."
        lines.append(_entry("way out", way_out))
    if of_script:
        lines.append("  The counts below are those of the program before its transform script runs.")
    return "\n".join(lines)


def headline(account: Account) -> str:
    if names := sorted({op.name for op in account.refused_ops}):
        text = (
            f'MLIR refuses this program ("op was not bufferized"), because it has {", ".join(names)} on '
            f"tensors. Run mlir-opt {TO_LINALG} first, and explain its output."
        )
        return text + (f" The other ops would leave {account!r}." if account.items else "")
    no_copy = "no copy, and " if account.items and not account.copies else ""
    text = f"Bufferization leaves {no_copy}{account!r}."
    if names := sorted({op.name for op in account.unknown_ops}):
        text += f" This is incomplete: mlirlab does not know what {', '.join(names)} allocates or copies."
    return text


def deallocated(account: Account) -> tuple[Heap, list[Diagnostic]]:
    """After `--buffer-deallocation-pipeline`, which is only for a program that frees nothing yet."""
    frees = any(op.name == "memref.dealloc" for op in account.buffers.walk())
    totals, clones = heap(account, late=not frees)
    return totals, [
        use.op.warning(
            f"result {use.number} is the buffer of an argument or a global. A function must own what it "
            f"returns, so --buffer-deallocation-pipeline adds a full copy ({Total.of([size]).size})"
        )
        for use, size in clones.items()
    ]


def _memory(account: Account, top: int | None) -> Iterator[str]:
    """What the headline leaves out."""
    if account.refused_ops:
        return
    entry, best, (late, clones) = account.meter.calls.entry, heap(account)[0], deallocated(account)
    if entry and late.peak and best.peak:
        text = f"In one call of @{entry.attrs['sym_name']}, the peak is {bytes_text(best.peak)}"
        if late.peak != best.peak:
            text += " if each buffer is freed after its last use, as with --inline and "
            text += "--optimize-allocation-liveness. After --buffer-deallocation-pipeline alone, "
            text += f"it is {bytes_text(late.peak)}"
        yield f"{text}."
    yield from (f"Warning: on line {one.span and one.span.line}, {one.message}." for one in clones[:top])
    if top is not None and len(clones) > top:
        yield f"The same goes for {count(len(clones) - top, 'more result')}."
    if (written := account.written_by("linalg.copy")).count:
        yield f"The program also has {count(written.count, 'linalg.copy op')} of its own ({written.size})."
    if has_branches(account):
        yield "The bytes are an upper bound, because every branch is counted as if it were taken."


def _arguments(account: Account, top: int | None, small: bool) -> Iterator[str]:
    """A write in place costs no copy, but the caller may not expect it."""
    arguments = [] if account.refused_ops else overwritten(account)
    if not arguments:
        return
    shown = arguments[: None if top is None else max(top, TOP)]
    names = [describe(argument) for argument in shown]
    if len(shown) < len(arguments):
        names.append(f"{len(arguments) - len(shown):,} more, which --all lists")
    text = (
        f"The program overwrites the caller's buffer for {', and '.join(names)}. "
        f"To keep an argument as it is, mark it {PROTECTION}."
    )
    if small:
        after = edited(account, [(mark_writable, it.owner, it.index, False) for it in arguments])
        if after is account:
            text += " That was tried, and MLIR could then not bufferize the program."
        else:
            text += f" With that mark{' on each' * (len(arguments) > 1)}: {effect(account, after)}."
    yield text


def has_branches(account: Account) -> bool:
    sites = chain((item.op for item in account.items), *account.meter.calls.sites.values())
    around = (op for site in sites if account.items for op in site.ancestors())
    return any(
        op.has(Trait.CONDITIONAL) or any(len(region.blocks) > 1 for region in op.regions) for op in around
    )


def is_small(account: Account) -> bool:
    return sum(1 for _ in account.analysis.module.walk()) <= ADVISED_OPS


def explain(
    account: Account,
    *,
    top: int | None = TOP,
    whole: Account | None = None,
    opinion: Sequence[str] = (),
    with_rules: bool = False,
) -> Iterator[str]:
    """Paragraph by paragraph. With no `top`, nothing is left out.

    `whole` is what `account` is a part of, and `opinion` is what real MLIR says to the counts.
    `with_rules` is for a reader who does not have the lessons at hand.
    """
    analysis, causes = account.analysis, list(account.by_cause().items())
    small, whole = is_small(account), whole or account
    if warning := miscompile(whole, top):
        yield warning
    first = headline(account) if analysis.decisions or account.items else summary(analysis)
    yield "\n".join([first, *opinion])
    notes = [UNAPPLIED_SCRIPT] if scripts_in(analysis.module) else []
    notes += [*_memory(account, top), *_arguments(whole, top, small)]
    if notes:
        yield "\n".join(map(_wrapped, notes))
    harmless = [fault.warning for fault in whole.doubts if not fault.does_harm]
    found = [*_obstacles(analysis), *harmless]
    yield from map(str, found[:top])
    if top is not None and len(found) > top:
        yield f"There are {len(found) - top:,} more warnings; --all shows them."
    together = {} if small else advise_together(whole, dict(causes[:top]))
    pipelines = other_pipelines(whole) if causes[:top] and (small or top is None) else []
    for rank, (cause, part) in enumerate(causes[:top], 1):
        lines = [f"{rank}. {cause[0].upper() + cause[1:] if ' ' in cause else cause}: {part!r}"]
        lines += _items(part, None if top is None else EXAMPLES, details=small)
        lines += _what_if(part) if small else ()
        advice = together.get(cause) or advise(whole, part.items)
        useful = [trial for trial in pipelines if _helps_against(trial, cause)]
        pipelines = [trial for trial in pipelines if trial not in useful]
        lines += _ways_out(cause, advice, useful, small)
        lesson = LESSONS.get(cause, ALIASING)
        if with_rules:
            lines.append(_entry("the rule", f"{lesson.rule} (From the lesson “{lesson.title}”.)"))
        else:
            lines.append(_entry("lesson", f"“{SECTION}” in “{lesson.title}” ({lesson.file}.ipynb)"))
        yield "\n".join(lines)
    if rest := [item for _, part in causes[len(causes) if top is None else top :] for item in part.items]:
        yield f"The other causes: {replace(account, items=tuple(rest))!r}. --top or --all shows them."
    for other in pipelines:
        outcome = f"{other.effect}" if other.helps else "it does not help"
        yield _wrapped(f"This change of pipeline was tried too: {_in_a_sentence(other)}; {outcome}.")
    if trial := next((advice.way_out for advice in together.values() if advice.way_out), None):
        sentences = [f"These ways out were tried together: {trial.effect}.", *side_effects(trial)]
        yield "\n".join(map(_wrapped, sentences))
    if causes[:top] and not small:
        yield _wrapped(
            "The program is large, so it got one trial and was not run. `mlirlab fix` tries every rewrite"
            + ("." if top is None else ", and --all tries each change of pipeline alone.")
        )
    if causes[:top] and has_locations(account):
        yield by_source(account, top, examples=0)
    if top is None:
        from mlirlab.tools.account.timeline import alive_at_peak  # text alone should not wait for Graphviz

        if alive := alive_at_peak(account):
            yield "\n  ".join(["Alive at the peak:", *alive])
        yield from _safe_writes(account)


def has_locations(account: Account) -> bool:
    return any(item.frame for item in account.items)


def by_source(account: Account, top: int | None = TOP, examples: int | None = EXAMPLES) -> str:
    """The costs of each line of the model, each with so many of its largest items."""
    if not has_locations(account):
        return "No allocation or copy has a loc(...) with a file and a line. Export the model with locations."
    groups = list(account.by_source().items())
    lines = ["By line of the model:"]
    for frame, part in groups[:top]:
        lines.append(f"{frame or 'no location'}: {part!r}")
        if examples != 0:
            lines += _items(part, examples, details=False)
    if top is not None and len(groups) > top:
        lines.append(f"and {count(len(groups) - top, 'more line')}; --group-by source --all shows them")
    return ("\n" if examples != 0 else "\n  ").join(lines)


def _helps_against(trial: Trial, cause: str) -> bool:
    before, after = trial.before.by_cause().get(cause), trial.after.by_cause().get(cause)
    shrinks = before is not None and (after is None or len(after.items) < len(before.items))
    return shrinks and trial.helps and not trial.checked.differs


def _in_a_sentence(trial: Trial) -> str:
    return trial.rewrite.title[0].lower() + trial.rewrite.title[1:]


def _ways_out(cause: str, advice: Advice, pipelines: Sequence[Trial], small: bool) -> Iterator[str]:
    """A change of the program, a change of the pipeline, and what is beyond mlirlab."""
    yield from advice_lines(advice, expected=not pipelines and cause not in REMEDIES, alone=small)
    for trial in pipelines:
        yield _entry("pipeline", f"{trial.rewrite.title}. {trial.rewrite.reason}")
        lost = [f"The program then overwrites {describe(argument)}." for argument in trial.arguments]
        yield _entry("effect", "\n".join([f"{trial.effect}.", *lost, trial.checked.sentence]))
    if cause in REMEDIES and not (advice.way_out or pipelines):
        yield _entry("not tried", REMEDIES[cause])


def _wrapped(text: str) -> str:
    """An attribute in braces stays on one line, so that it can be copied."""
    kept_together = re.sub(r"\{[^{}]*\}", lambda braces: braces[0].replace(" ", "\0"), text)
    lines = textwrap.fill(kept_together, WIDTH, break_on_hyphens=False, break_long_words=False)
    return lines.replace("\0", " ")


def largest_first(part: Account) -> list[Item]:
    """An allocation that is only there for a copy is told with it."""
    copied = {(item.origin, item.copy) for item in part.copies}
    told = [item for item in part.items if item.is_copy or (item.origin, item.copy) not in copied]
    return sorted(told, key=lambda item: (not item.is_copy, -item.total.guess))


def _items(part: Account, most: int | None, details: bool) -> Iterator[str]:
    items = largest_first(part)
    for number, item in enumerate(items[:most]):
        yield _entry(f"line {item.line}", repr(item))
        if item.frame:
            yield f"  {'from:':13}{item.frame}"
        conflict = item.copy and part.analysis.by_use[item.copy.use].conflict
        if conflict and details and number == 0:
            yield _entry("definition", _line(conflict.definition.span or conflict.definition.owner.span))
            yield _entry("write", _line(conflict.write.op.span))
            if conflict.read:
                yield _entry("read", _line(conflict.read.op.span))
    if most is not None and len(items) > most:
        yield f"  and {len(items) - most:,} more; --all shows them"


def _what_if(part: Account) -> Iterator[str]:
    copy = largest_first(part)[0].copy
    if copy is None or part.analysis.by_use[copy.use].in_place or not is_quick(part.analysis.module):
        return
    try:
        yield _entry("if in place", repr(what_if(part.analysis, copy.use)))
    except Error as error:
        is_too_large = isinstance(error, Unsupported)
        cause = "it is too large for mlirlab" if is_too_large else "the program cannot be run"
        yield _entry("if in place", f"not tried, because {cause}: {error.message}")


def advice_lines(advice: Advice, expected: bool, alone: bool = True) -> Iterator[str]:
    trial = advice.way_out
    if trial is None:
        if expected or advice.unhelpful:
            yield _entry("way out", no_way_out(advice))
        return
    if not alone:
        places = f", at {count(len(trial.edits), 'place')}" if trial.edits else ""
        yield _entry(
            "way out" if places else "pipeline", f"{trial.rewrite.title}{places}. {trial.rewrite.reason}"
        )
        return
    diff = [line[:2] + textwrap.shorten(line[2:], 150, placeholder=" ...") for line in trial.diff()]
    if len(diff) > DIFF_LINES:
        rest = count(len(diff) - DIFF_LINES, "more line")
        diff[DIFF_LINES:] = [f"and {rest}; `mlirlab fix` writes them all"]
    yield _entry("way out", "\n".join([f"{trial.rewrite.title}. {trial.rewrite.reason}", *diff]))
    effects = [f"{trial.effect}.", *side_effects(trial), trial.checked.sentence]
    yield _entry("effect", "\n".join(effects))


def no_way_out(advice: Advice) -> str:
    if advice.unhelpful:
        return f"none found. These were tried, and did not help: {'; '.join(advice.unhelpful).lower()}."
    return "none found. None of mlirlab's rewrites applies here."


def _safe_writes(account: Account) -> Iterator[str]:
    analysis, copying = account.analysis, {item.origin for item in account.copies}
    writes = [d.use for d in reversed(analysis.decisions) if d.in_place and analysis.state.writes(d.use)]
    safe = [use for use in writes if use.op not in copying]
    lines = [f"  {mention(use.op)} writes {use.value!r} {analysis.why(use)}" for use in safe]
    if lines:
        yield "\n".join(["Writes that need no copy:", *lines])


def _entry(label: str, text: str) -> str:
    """Sentences are wrapped. Lines of code, and those that are indented, stay whole."""
    lines = []
    for line in text.splitlines():
        is_code = line.startswith((" ", "+ ", "- ", "line "))
        lines += (
            [line]
            if is_code
            else textwrap.wrap(line, WIDTH - 15, break_on_hyphens=False, break_long_words=False)
        )
    return f"  {label + ':':13}" + ("\n" + " " * 15).join(lines)


def _line(span: Span | None) -> str:
    if span is None:
        return "not in the text"
    text = span.excerpt().splitlines()[0]
    return f"line {span.line}: {textwrap.shorten(text, WIDTH - 25, placeholder=' ...')}"
