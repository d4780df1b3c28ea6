"""Tables as platforms export them and spreadsheets save them: CSV or .xlsx, perhaps below a title."""

import csv
import io
import re
import unicodedata
import warnings
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from mlirlab.ir import Error, Source, Span
from mlirlab.syntax.text import decode

Line = tuple[int, list[str]]
"""A row's number in its file, and its cells."""

_FENCE = re.compile(r"`{3,}|~{3,}")


@dataclass(frozen=True)
class Spreadsheet:
    source: Source
    header: list[str]
    header_line: int
    rows: list[Line]
    """Those below the header that hold anything. None is shorter than the header."""
    titles: list[Line]
    """Those above it."""
    footers: list[Line]
    """A closing Markdown fence, and what follows it."""

    def column(self, *names: str) -> int | None:
        """The first of `names` that the header has, whatever its case, spaces and punctuation."""
        headings = [heading(cell) for cell in self.header]
        for name in map(heading, names):
            if name and name in headings:
                return headings.index(name)
        return None

    def columns_text(self) -> str:
        return ", ".join(f"'{tidy(cell)}'" for cell in self.header if tidy(cell)) or "none"

    def error(self, message: str, line: int = 0) -> Error:
        """By default it points at the header."""
        start = self.source.line_starts[(line or self.header_line) - 1]
        return Error(message, Span(self.source, start, start))


def heading(cell: str) -> str:
    return re.sub(r"[\W_]", "", tidy(cell).casefold())


def tidy(cell: str) -> str:
    return " ".join(re.sub(r"[\x00-\x1f]", " ", unicodedata.normalize("NFC", cell)).split())


def read_table(data: bytes, name: str, known: Callable[[str], bool]) -> Spreadsheet:
    """The header is the row with the most `known` headings, by whichever delimiter or sheet gives most."""
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        raise Error(f"'{name}' is an old Excel file, or has a password; save it as .xlsx or CSV")
    readings = _sheets(data, name) if data.startswith(b"PK\x03\x04") else _delimited(decode(data, name), name)
    tables = [(_table(source, rows, known), fault) for source, rows, fault in readings]

    table, fault = max(tables, key=lambda pair: (_known_in(pair[0].header, known), len(pair[0].header)))
    if fault:
        raise table.error(f"this is not valid CSV: {fault[1]}", fault[0])
    return table


def _known_in(cells: Sequence[str], known: Callable[[str], bool]) -> int:
    return len({each for each in map(heading, cells) if known(each)})


def _table(source: Source, rows: list[Line], known: Callable[[str], bool]) -> Spreadsheet:
    rows = [(line, cells) for line, cells in rows if "".join(cells).strip(" \t\n,;\N{NO-BREAK SPACE}")]
    if not rows:
        return Spreadsheet(source, [], 1, [], [], [])
    line, header = max(rows[:30], key=lambda row: _known_in(row[1], known))
    if not _known_in(header, known):
        line, header = max(rows[:30], key=lambda row: len(list(filter(None, row[1]))))
    below = [(at, cells + [""] * (len(header) - len(cells))) for at, cells in rows if at > line]
    fences = [place for place, (_, cells) in enumerate(below) if _FENCE.fullmatch("".join(cells).strip())]
    end = min(fences, default=len(below))
    return Spreadsheet(source, header, line, below[:end], [row for row in rows if row[0] < line], below[end:])


Reading = tuple[Source, list[Line], tuple[int, str] | None]
"""The rows, and perhaps the line and the fault at which they end."""


def _delimited(text: str, name: str) -> list[Reading]:
    source, readings = Source(text, name), list[Reading]()
    text = re.sub(r"\Asep=.$", "", text, flags=re.MULTILINE)  # a note that Excel writes for itself
    for delimiter in ";\t,":  # a single column is best read with a delimiter that no name holds
        reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=True)
        rows, fault = [], None
        try:
            for cells in reader:
                rows.append((reader.line_num, cells))
        except csv.Error as problem:
            fault = reader.line_num, str(problem)
        readings.append((source, rows, fault))
    return readings


def _sheets(data: bytes, name: str) -> list[Reading]:
    import openpyxl  # a student's browser does not have it

    readings: list[Reading] = []
    try:
        with warnings.catch_warnings(action="ignore"):  # about styles, which do not matter here
            for sheet in openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True).worksheets:
                sheet.reset_dimensions()  # some exports state a wrong size
                rows = [[_shown(cell) for cell in row] for row in sheet.iter_rows()]
                text = "\n".join(",".join(map(tidy, row)) for row in rows)
                readings.append((Source(text, name), list(enumerate(rows, 1)), None))
    except Exception as problem:  # openpyxl passes on whatever its zip and XML readers raise
        raise Error(f"'{name}' is no CSV file, and cannot be read as .xlsx: {problem}") from None
    return readings


def _shown(cell: Any) -> str:
    """A number with the format 00000 is shown with its zeros."""
    if cell.value is None:
        return ""
    if type(cell.value) in (int, float) and cell.value == int(cell.value):
        width = len(cell.number_format) if set(cell.number_format) == {"0"} else 0
        return str(int(cell.value)).zfill(width)
    return str(cell.value)


def number_in(cell: str) -> float | None:
    """With a decimal point, or a decimal comma."""
    if not re.fullmatch(r"[-+]?(\d+([.,]\d*)?|[.,]\d+)", cell.strip()):
        return None
    return rounded(float(cell.replace(",", ".")))


def rounded(number: float) -> float:
    """As a gradebook shows it: 3 and not 3.0."""
    return int(number) if number == int(number) else round(number, 4)


def as_text(cell: str) -> str:
    """A spreadsheet would run a cell that starts like a formula."""
    return f"'{cell}" if cell.startswith(tuple("=+-@\t\r＝＋－＠")) else cell


def to_csv(rows: Iterable[Sequence[object]]) -> str:
    text = io.StringIO()
    text.write("\ufeff")  # without it, Excel garbles every name that is not ASCII
    csv.writer(text, quoting=csv.QUOTE_NONNUMERIC).writerows(rows)
    return text.getvalue()
