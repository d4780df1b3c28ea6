"""Arrays as grids of numbers or, when they are large, as heat maps, with marked elements."""

import html
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from mlirlab.diagrams.palette import PALETTE, Tone
from mlirlab_widgets.panels.panel import Panel, element, plain_sign, sign, titled

NUMBERS = (16, 16)
"""The most rows and columns that are shown as numbers."""
HEAT = (128, 128)
"""The most that a heat map shows."""


class Mark(NamedTuple):
    """Some elements of a grid. `where` is a mask or any NumPy index, such as `np.s_[0:4, 2]`."""

    where: Any
    tone: Tone | None = None
    key: str = ""
    """With a key, the elements light up together with whatever else has it."""


def grid(
    values: ArrayLike,
    *,
    marks: Iterable[Mark] = (),
    labels: Mapping[tuple[int, ...], str] | None = None,
    scale: tuple[float, float] | None = None,
    title: str = "",
) -> Panel:
    """An array of any rank; leading dimensions are stacked as rows. Masked elements show as `?`.

    `labels` puts a short text under some elements. Grids with the same `scale` shade equal values alike.
    """
    array: Any = np.ma.asanyarray(values)
    if array.size == 0:
        text = f"no elements (shape {'×'.join(map(str, array.shape))})"
        return titled(title, Panel(element("p", text, "note"), text))
    marks = [mark._replace(where=_as_rows(_mask(array.shape, mark.where))) for mark in marks]
    rows = _as_rows(array)
    shown = rows[: HEAT[0], : HEAT[1]]
    words = [[number_text(value) for value in row] for row in shown.tolist()]
    if len(words) <= NUMBERS[0] and len(words[0]) <= NUMBERS[1]:
        inner, text = _numbers(words, array.shape, marks, labels or {}), _plain(words, marks)
    else:
        text = _summary(array, marks)
        inner = _heat_map(words, array.shape, marks, scale or value_range(array), text)
    if shown.size < rows.size:
        readout = f"The first {len(words)} rows and {len(words[0])} columns are shown."
        inner += element("p", readout, "readout")
    return titled(title, Panel(element("div", inner, "array scrolls", tabindex=0), text))


def number_text(value: Any) -> str:
    if value is None:
        return "?"
    return str(int(value)) if isinstance(value, int) else f"{float(value):.5g}"


def _mask(shape: tuple[int, ...], where: Any) -> NDArray[np.bool_]:
    mask = np.zeros(shape, bool)
    mask[where] = True
    return mask


def _as_rows(array: Any) -> Any:
    return array.reshape(-1, array.shape[-1] if array.ndim else 1)


def value_range(array: Any) -> tuple[float, float]:
    finite = np.ma.masked_invalid(np.ma.asanyarray(array).astype(float)).compressed()
    return (float(finite.min()), float(finite.max())) if finite.size else (0, 0)


def _tone_at(marks: Sequence[Mark], row: int, column: int) -> Tone | None:
    return next((mark.tone for mark in reversed(marks) if mark.tone and mark.where[row, column]), None)


def _numbers(
    words: list[list[str]],
    shape: tuple[int, ...],
    marks: Sequence[Mark],
    labels: Mapping[tuple[int, ...], str],
) -> str:
    indices = np.ndindex(*shape)
    body = ""
    for row, line in enumerate(words):
        cells = ""
        for column, word in enumerate(line):
            index, tone = next(indices), _tone_at(marks, row, column)
            keys = [mark.key for mark in reversed(marks) if mark.key and mark.where[row, column]]
            label = element("small", html.escape(labels[index])) if index in labels else ""
            cells += element("td", word + sign(tone) + label, tone=tone, keys=keys, title=list(index))
        body += element("tr", cells)
    return element("table", body)


def _heat_map(
    words: list[list[str]],
    shape: tuple[int, ...],
    marks: Sequence[Mark],
    scale: tuple[float, float],
    text: str,
) -> str:
    """The browser shades the canvas and reads out the element under the pointer. Marks lie on top."""
    height, width = len(words), len(words[0])
    shapes = ""
    for mark in marks:
        area, edge = _outline(mark.where[:height, :width])
        paths = element("path", "", "area", d=area) + element("path", "", "edge", d=edge)
        shapes += element("g", paths, tone=mark.tone, keys=[mark.key] if mark.key else []) if area else ""
    cell = max(2, min(14, 180 // max(height, width)))
    heat = element(
        "div",
        element("canvas", "", width=width, height=height)
        + element("svg", shapes, viewBox=f"0 0 {width} {height}"),
        "heat",
        role="img",
        aria_label=text,
        style=f"width:{width * cell}px;height:{height * cell}px",
        data_values=" ".join(word for row in words for word in row),
        data_shape=" ".join(map(str, shape)),
        data_scale=f"{scale[0]} {scale[1]}",
    )
    counts = "".join(f" {sign(tone)}{count}" for tone, count in _counts(marks).items())
    return heat + element("p", f"{'×'.join(map(str, shape))}{counts} <output></output>", "readout")


def _outline(mask: NDArray[np.bool_]) -> tuple[str, str]:
    """SVG paths for the marked area and for its border."""
    padded = np.pad(mask, 1)
    area = "".join(f"M{start} {y}h{length}v1h-{length}z" for y, start, length in _runs(mask))
    across = _runs(padded[1:, 1:-1] != padded[:-1, 1:-1])
    down = _runs((padded[1:-1, 1:] != padded[1:-1, :-1]).T)
    edge = "".join(f"M{start} {y}h{length}" for y, start, length in across)
    return area, edge + "".join(f"M{x} {start}v{length}" for x, start, length in down)


def _runs(mask: NDArray[np.bool_]) -> list[tuple[int, int, int]]:
    """The row, start and length of each run of true elements."""
    rows, columns = np.nonzero(np.diff(mask, axis=1, prepend=False, append=False))
    return list(zip(rows[::2].tolist(), columns[::2].tolist(), np.diff(columns)[::2].tolist(), strict=True))


def _counts(marks: Sequence[Mark]) -> dict[Tone, int]:
    tones = dict.fromkeys(mark.tone for mark in marks if mark.tone)
    counts = {tone: int(np.any([m.where for m in marks if m.tone == tone], axis=0).sum()) for tone in tones}
    return {tone: count for tone, count in counts.items() if count}


def _plain(words: list[list[str]], marks: Sequence[Mark]) -> str:
    return "\n".join(
        " ".join(word + plain_sign(_tone_at(marks, row, column)).strip() for column, word in enumerate(line))
        for row, line in enumerate(words)
    )


def _summary(array: Any, marks: Sequence[Mark]) -> str:
    low, high = map(number_text, value_range(array))
    counts = "".join(f"; {count} marked {PALETTE[tone].sign}" for tone, count in _counts(marks).items())
    return f"{'×'.join(map(str, array.shape))} elements from {low} to {high}{counts}"
