"""Every element, value and count that a caption names is checked against the run."""

import math
import re

import numpy as np
import pytest

from mlirlab.scene.cells import numbers
from support.pictures import PROGRAMS, pictures

NUMBER = r"(?:-?[\d.]+(?:e[-+]\d+)?|-?inf|nan|\?)"
PLACE = r"`(%[^`\[ ]+)(?:\[([^`]*)\])?`"


def addresses(cells, subscript):
    axes = [
        slice(*(int(end) if end else None for end in it.split(":"))) if ":" in it else int(it)
        for it in subscript.split(", ")
        if it
    ]
    if len(axes) not in (0, len(cells.shape)) or not all(
        isinstance(it, slice) or it < n for it, n in zip(axes, cells.shape, strict=False)
    ):
        return [-1]
    return np.arange(cells.size).reshape(cells.shape)[tuple(axes)].ravel().tolist()


def is_shown_as(value, said):
    if value is None or said == "?":
        return value is None and said == "?"
    return math.isclose(float(said), value, rel_tol=1e-3) or (said == "nan" and math.isnan(value))


def check(picture, moment):
    """Returns how many claims it has checked."""
    said, claims = moment.caption.replace("**", ""), 0

    def held(name, writes):
        """For each touch of that array, and for all of them together, the value at each address."""
        touches = [
            it
            for it in moment.actors
            if picture.name(it.cells, moment.touches) == name and writes in (None, it.writes)
        ]
        each = [
            (it.cells, dict(zip(it.addresses.tolist(), numbers(it.values), strict=True))) for it in touches
        ]
        return [*each, (each[0][0], {address: value for _, it in each for address, value in it.items()})]

    def writes_at(position):
        verbs = re.findall(r"\b(reads|writes|expects|copies)\b", said[:position])
        return verbs[-1] == "writes"

    for found in re.finditer(rf"(all of |([\d,]+) elements of )?{PLACE}", said):
        amount, name, subscript = found[2], found[3], found[4] or ""
        options = held(name, writes_at(found.start()))
        if amount:
            assert int(amount.replace(",", "")) in [len(values) for _, values in options], said
        elif found[1] or subscript:
            assert any(set(addresses(cells, subscript)) <= set(values) for cells, values in options), said
        claims += 1
    for found in re.finditer(rf"((?:{NUMBER} )+)(from|to) {PLACE}(?!(,| and) `%)", said):
        told = found[1].split()
        assert any(
            len(told) == len(wanted := addresses(cells, found[4] or ""))
            and all(
                it in values and is_shown_as(values[it], word) for it, word in zip(wanted, told, strict=True)
            )
            for cells, values in held(found[3], found[2] == "to")
        ), said
        claims += 1
    if found := re.search(rf"expects ({NUMBER}) in {PLACE}, but finds (?:the )?({NUMBER})(?<!\.)", said):
        assert found[1] != found[4], said
        options = [values.get(addresses(cells, found[3])[0]) for cells, values in held(found[2], False)]
        assert any(is_shown_as(value, found[4]) for value in options), said
        claims += 1
    return claims


@pytest.mark.parametrize("name", PROGRAMS)
def test_a_caption_names_only_what_its_step_does(name):
    assert (
        sum(check(picture, moment) for picture in pictures(PROGRAMS[name]) for moment in picture.moments) > 0
    )


def launch(size, body):
    return f"""func.func @main(%a: memref<{size}xi32>, %b: memref<{size}x{size}xi32>) {{
      %c1 = arith.constant 1 : index
      %n = arith.constant {size} : index
      gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
                 threads(%tx, %ty, %tz) in (%sx = %n, %sy = %c1, %sz = %c1) {{
        %x = memref.load %a[%tx] : memref<{size}xi32>
        {body} : memref<{size}x{size}xi32>
        gpu.terminator
      }}
      return
    }}"""


def test_a_diagonal_is_counted_and_not_named_as_a_slice():
    (picture,) = pictures(launch(6, "memref.store %x, %b[%tx, %tx]"))
    assert picture.moments[1].caption == "Block 0 reads all of `%a`, and writes 6 elements of `%b`."


def test_values_are_told_in_the_order_of_the_array():
    (picture,) = pictures(launch(2, "%m = arith.subi %c1, %tx : index\nmemref.store %x, %b[%c1, %m]"))
    assert picture.moments[1].caption == "Block 0 reads 1 2 from `%a`, and writes 2 1 to `%b[1, :]`."
