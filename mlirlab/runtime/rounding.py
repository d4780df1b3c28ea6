"""Telling a real difference between numbers from one of rounding.

Both programs are run again in `f64`. Another order of summing then changes next to nothing, and a wrong
term is as wrong as it was. So the tolerance can be tight, however long the sums are. Each element has its
own, which depends on no other element.
"""

from __future__ import annotations  # so that `np.random` is loaded only when it is used

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from mlirlab.interfaces.semantics.numbers import WIDE_FLOATS, Array, is_float, unequal
from mlirlab.ir import FloatType, Op, element_type
from mlirlab.runtime.outputs import Outputs, Pair, prints_the_same
from mlirlab.runtime.running import Outcome

NUDGE = 2.0**-6
"""By how much of itself an input is moved, to see how large the terms of an output are."""
NUDGES = (1, -1, 2)
"""The seeds of the moves. A negative one moves each input the other way."""
SHARES_IN_F64 = {"float64": 1e-10, "float32": 2.5e-7, "float16": 1e-3, "bfloat16": 8e-3}
"""By how much of its terms an output may differ in `f64`, where only constants and casts still round."""
SHARES_AS_RUN = {"float64": 1e-10, "float32": 3e-5, "float16": 1e-2, "bfloat16": 4e-2}
"""The same if the runs are not repeated in `f64`, so that the order of a sum matters too."""
ORDINARY = 1000.0
"""No input of ordinary size is larger."""
DIGITS = {"bf16": 8, "f16": 11, "f32": 24, "f64": 53}
"""How many binary digits each type keeps."""
_NEVER_ROUNDS = re.compile(r"select|neg|abs|min|max|copysign|extf|truncf|bitcast")


@dataclass(frozen=True)
class Arithmetic:
    """What the float ops of two programs say about how their results can be compared."""

    has_floats: bool
    only_reordered: bool
    """They use the same float ops."""
    is_narrowed: bool
    """The second computes with fewer digits than the first. In `f64`, that would not show."""

    @staticmethod
    def of(first: Op, second: Op) -> Arithmetic:
        ours, theirs = _float_ops(first), _float_ops(second)
        anywhere = set[int]().union(*ours.values())
        is_narrowed = False
        for name, digits in theirs.items():
            if digits and ours.get(name):
                is_narrowed |= min(digits) < min(ours[name]) or max(digits) < max(ours[name])
            elif digits and anywhere:
                is_narrowed |= min(digits) < min(anywhere)
        return Arithmetic(bool(ours or theirs), ours.keys() == theirs.keys(), is_narrowed)


def _float_ops(function: Op) -> dict[str, set[int]]:
    """For each kind of op on floats in its module, the numbers of digits to which it rounds."""
    found: dict[str, set[int]] = {}
    for op in (function.parent or function).walk():
        takes_floats = any(isinstance(element_type(operand.type), FloatType) for operand in op.operands)
        if takes_floats and op.name.startswith(("arith.", "math.")):
            digits = found.setdefault(op.name, set())
            result = str(element_type(op.results[0].type)) if op.results else ""
            if result in DIGITS and not _NEVER_ROUNDS.search(op.name):
                digits.add(DIGITS[result])
    return found


class Rounding:
    """Says which elements of two runs differ. It repeats the runs only where floats call for it."""

    def __init__(
        self,
        expected: Outcome,
        actual: Outcome,
        outputs: Outputs,
        arithmetic: Arithmetic,
        tolerance: float | None,
    ) -> None:
        self.expected, self.actual, self.outputs = expected, actual, outputs
        self.arithmetic, self.tolerance = arithmetic, tolerance
        self.can_widen = not (expected.is_native or actual.is_native or arithmetic.is_narrowed)
        self.steps = 0
        """What the repeated runs have cost."""
        self._again: dict[int, dict[str, Pair]] = {}

    @np.errstate(all="ignore")
    def differing(self, name: str, wanted: Array, got: Array, defined: Array) -> Array:
        """True at each wrong element of the output `name`, among those that are `defined`."""
        wrong = np.asarray(self._unequal(wanted, got) & defined)
        if not wrong.any():
            return wrong
        if self.tolerance is not None and is_float(wanted):
            first, second = wanted.astype(np.float64), got.astype(np.float64)
            return np.asarray(wrong & ~np.isclose(second, first, rtol=self.tolerance, atol=0, equal_nan=True))
        if self.tolerance is not None or not self.can_widen:
            if not is_float(wanted):
                return wrong
            return np.asarray(wrong & differ_as_run(wanted, got, self._terms(name, wanted)))
        wide = self._repeated(0).get(name) if self.arithmetic.has_floats else None
        if wide is None or not wide.wanted.shape == wide.got.shape == wanted.shape:
            return wrong
        if not is_float(wanted):
            return np.asarray(wrong & unequal(wide.wanted.data, wide.got.data))
        return np.asarray(wrong & self._differ_in_f64(name, wanted, got, wide, wrong))

    def _differ_in_f64(self, name: str, wanted: Array, got: Array, wide: Pair, wrong: Array) -> Array:
        first, second = wide.wanted.data.astype(np.float64), wide.got.data.astype(np.float64)
        still_unequal = self._unequal(first, second)
        certain = (wanted == got) & still_unequal & (first == second)  # zeros of two signs
        if self._has_ordinary_inputs():
            certain |= np.isfinite(wanted) & ~np.isfinite(got) & (np.abs(first) < _largest(wanted.dtype) / 4)
        noise = _finite(wanted.astype(np.float64) - first) + _finite(got.astype(np.float64) - second)
        share = SHARES_IN_F64[wanted.dtype.name]
        allowed = share * _finite(first) + 1e-4 * noise + _smallest_step(wanted.dtype)
        doubtful = wrong & still_unequal & _further_apart(first, second, allowed)
        if doubtful.any():
            doubtful &= _further_apart(first, second, allowed + share * self._terms(name, first))
        return np.asarray(certain | doubtful)

    def _terms(self, name: str, output: Array) -> Array:
        """How large the numbers are that each element is made of. They may cancel in the element itself."""
        terms = np.zeros(output.shape)
        for nudge in NUDGES:
            nearby = self._repeated(nudge).get(name)
            if nearby and nearby.wanted.shape == output.shape:
                change = nearby.wanted.data.astype(np.float64) - output.astype(np.float64)
                terms = np.maximum(terms, _finite(change) / NUDGE)
        return terms

    def prints_alike(self) -> bool:
        """Whether the printed numbers differ only by rounding, which a run in `f64` takes away."""
        if not (self.can_widen and self.arithmetic.has_floats):
            return False
        expected, actual = self._in_f64
        return not (expected.error or actual.error) and prints_the_same(expected, actual)

    @cached_property
    def _in_f64(self) -> tuple[Outcome, Outcome]:
        return self._repeat(self.expected, self.expected.given), self._repeat(self.actual, self.actual.given)

    def _repeated(self, nudge: int) -> dict[str, Pair]:
        """The outputs of both runs once more; with a `nudge`, those of the first alone on nudged inputs."""
        if nudge not in self._again:
            if nudge:
                expected = actual = self._repeat(self.expected, _nudged(self.expected.given, nudge))
            else:
                expected, actual = self._in_f64
            has_failed = expected.results is None or actual.results is None
            self._again[nudge] = {} if has_failed else self.outputs.pairs(expected, actual)
        return self._again[nudge]

    def _repeat(self, run: Outcome, arguments: Sequence[Any]) -> Outcome:
        token = WIDE_FLOATS.set(self.can_widen)
        try:
            again = run.repeat(arguments)
        finally:
            WIDE_FLOATS.reset(token)
        self.steps += again.machine.steps
        return again

    def _unequal(self, first: Array, second: Array) -> Array:
        """Reordering alone can change the sign of a zero, or turn an infinite input into NaN."""
        differs = unequal(first, second)
        if not is_float(first):
            return differs
        if not self.arithmetic.only_reordered:
            return np.asarray(differs | ((first == 0) & (np.signbit(first) != np.signbit(second))))
        if differs.any() and any(np.isinf(array).any() for array in self._float_inputs()):
            nan_for_inf = (np.isnan(first) & np.isinf(second)) | (np.isinf(first) & np.isnan(second))
            return np.asarray(differs & ~nan_for_inf)
        return differs

    def _float_inputs(self) -> list[Array]:
        surroundings = self.expected.machine.outside.surroundings
        inputs = [*self.expected.given, *(surroundings.answers.values() if surroundings else ())]
        return [array for array in map(np.asarray, inputs) if is_float(array)]

    def _has_ordinary_inputs(self) -> bool:
        """Whether an overflow is the program's fault. Sums of products in `f16` get more room."""
        for array in self._float_inputs():
            bound = (
                min(ORDINARY, _largest(array.dtype) ** 0.25) if self.arithmetic.only_reordered else ORDINARY
            )
            if not (np.abs(array.astype(np.float64)) <= bound).all():
                return False
        return True


@np.errstate(all="ignore")
def differ_as_run(wanted: Array, got: Array, terms: Array | float = 0) -> Array:
    """The rule for numbers that cannot be computed again in `f64`."""
    if not is_float(wanted):
        return unequal(wanted, got)
    first, second = wanted.astype(np.float64), got.astype(np.float64)
    allowed = SHARES_AS_RUN[wanted.dtype.name] * (_finite(first) + terms) + _smallest_step(wanted.dtype)
    return _further_apart(first, second, allowed)


def _further_apart(first: Array, second: Array, allowed: Array) -> Array:
    return np.asarray(unequal(first, second) & ~(np.abs(second - first) <= allowed))


def _nudged(arguments: Sequence[Any], nudge: int) -> list[Any]:
    rng, moved = np.random.default_rng(abs(nudge)), []
    for array in map(np.asarray, arguments):
        if is_float(array):
            array = array.astype(np.float64) * (1 + np.sign(nudge) * NUDGE * rng.uniform(-2, 2, array.shape))
        moved.append(array)
    return moved


def _largest(dtype: np.dtype[Any]) -> float:
    return float(np.finfo(dtype if dtype.kind == "f" else np.float32).max)  # bf16 has the range of f32


def _smallest_step(dtype: np.dtype[Any]) -> float:
    """Near zero, one rounding to `f16` is this large."""
    return float(np.finfo(np.float16).smallest_subnormal) if dtype == np.float16 else 0


def _finite(numbers: Array) -> Array:
    return np.where(np.isfinite(numbers), np.abs(numbers), 0)
