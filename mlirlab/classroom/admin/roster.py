"""A class list, as a course platform exports it."""

import re
from collections import Counter
from dataclasses import dataclass, field

from mlirlab.classroom.admin.people import Person, kind_of, words_in
from mlirlab.classroom.admin.tables import Line, Spreadsheet, heading, read_table, tidy

FULL_NAME = ("name", "full name", "student name", "student", "display name", "sortable name")
FIRST_NAME = ("first name", "given name", "given names", "forename", "first")
LAST_NAME = ("last name", "surname", "family name", "last")
IDS = {
    "number": ("SIS user id", "student id", "id number", "student number", "student no", "SIS id", "id"),
    "login": ("SIS login id", "username", "login id", "login", "user id", "NetID"),
    "email": ("email address", "email", "student email", "mail"),
    "moodle": ("identifier",),
}
"""The headings for each kind of id. The best kind is first."""

_HEADINGS = {heading(name) for names in (FULL_NAME, FIRST_NAME, LAST_NAME, *IDS.values()) for name in names}
_STAFF = re.compile(r"teacher|instructor|teaching|ta$|observer|designer|grader", re.IGNORECASE)
_ABOUT_COLUMNS = {"pointspossible", "points", "date", "duedate", "classaverage", "average", "total"}


@dataclass
class Roster:
    table: Spreadsheet
    people: dict[int, Person] = field(default_factory=dict)
    """By line."""
    report: list[str] = field(default_factory=list)
    """Which columns were used, and which rows were left out."""


def read_roster(data: bytes, name: str, name_column: str = "", id_column: str = "") -> Roster:
    wanted = [word for word in name_column.split("+") if word]
    known = _HEADINGS | {heading(word) for word in (*wanted, id_column) if word}
    table = read_table(data, name, known.__contains__)
    roster, names, kinds = Roster(table), _name_columns(table, wanted), _id_columns(table)
    left_out = [f"Left out line {line}, above the header: {_brief(cells)}" for line, cells in table.titles]
    rows: list[Line] = []
    for line, cells in table.rows:
        cells = list(map(tidy, cells))
        if reason := _why_no_student(table, cells, names, kinds):
            left_out.append(f"Left out line {line}, {reason}: {_brief(cells)}")
        else:
            rows.append((line, cells))
    left_out += [f"Left out line {line}, below the table: {_brief(cells)}" for line, cells in table.footers]
    if not rows:
        raise table.error("the roster has no students")

    main = _picked(table, id_column, "--id-column") if id_column else _main_id(table, kinds, rows)
    if main is not None and main not in kinds.values():
        kinds["number"] = main
    _add_people(roster, rows, names, kinds, main, keyed_by_id=bool(id_column) or not _is_simple(table, main))
    roster.report.append(f"Names are from {' and '.join(repr(tidy(table.header[at])) for at in names)}.")
    if main is None:
        roster.report.append(f"No ids were found; --id-column picks one of {table.columns_text()}.")
    else:
        roster.report.append(f"Ids are from {tidy(table.header[main])!r}.")
    roster.report += left_out
    return roster


def _is_simple(table: Spreadsheet, main: int | None) -> bool:
    """With a column `name` and no `id`, a variant is drawn from the name, whatever other ids there are."""
    return "name" in map(str.casefold, map(tidy, table.header)) and main != table.column("id")


def _add_people(
    roster: Roster,
    rows: list[Line],
    names: list[int],
    kinds: dict[str, int],
    main: int | None,
    keyed_by_id: bool,
) -> None:
    table, namesakes, by_id = roster.table, Counter[str](), dict[str, str]()
    for line, cells in rows:
        name = " ".join(cells[at] for at in names if cells[at])
        id = "" if main is None else cells[main]
        if any(cells[len(table.header) :]):
            raise table.error(
                "this row has more cells than the header; a name with a comma needs quotes", line
            )
        if not name:
            raise table.error("this row has no name", line)
        if re.fullmatch(r"\d[.,]\d+E\+\d+", id):
            raise table.error(f"a spreadsheet has rounded this id to {id}; export the roster again", line)
        if id in by_id:
            raise table.error(f"the id '{id}' belongs to {by_id[id]} already", line)
        if id:
            by_id[id] = name
        if id and keyed_by_id:
            key = f"id {id}"
        else:
            namesakes[name.casefold()] += 1
            key = f"name {name.casefold()} {namesakes[name.casefold()]}"
        ids = {}
        for kind, at in kinds.items():
            if cells[at]:
                ids[kind_of(cells[at]) if kind == "number" else kind] = cells[at]
        if "moodle" in ids:
            ids["moodle"] = ids["moodle"].removeprefix("Participant").strip()
        roster.people[line] = Person(name, id, key, ids=ids)


def _picked(table: Spreadsheet, name: str, option: str) -> int:
    if (at := table.column(name)) is None:
        message = f"there is no column '{name}'; {option} takes one of {table.columns_text()}"
        raise table.error(message)
    return at


def _name_columns(table: Spreadsheet, wanted: list[str]) -> list[int]:
    if wanted:
        return [_picked(table, name, "--name-column") for name in wanted]
    full, first, last = table.column(*FULL_NAME), table.column(*FIRST_NAME), table.column(*LAST_NAME)
    if first is not None and last is not None and table.column("name") is None:
        return [first, last]
    if full is not None:
        return [full]
    error = table.error(f"cannot tell which column holds the names: {table.columns_text()}")
    raise error.note("pick it with --name-column COLUMN, or two with --name-column FIRST+LAST")


def _id_columns(table: Spreadsheet) -> dict[str, int]:
    headings = dict(IDS)
    if is_canvas(table):  # its `ID` is its own number, which it puts into the names of files
        headings |= {"number": ("SIS user id",), "canvas": ("id",)}
    elif table.column("id") is not None:
        headings["number"] = ("id",)
    return {kind: at for kind, names in headings.items() if (at := table.column(*names)) is not None}


def is_canvas(table: Spreadsheet) -> bool:
    """In any order of its columns."""
    if table.column("id") is None or table.column("student", "last name") is None:
        return False
    return table.column("section", "SIS user id", "SIS login id") is not None


def _main_id(table: Spreadsheet, kinds: dict[str, int], rows: list[Line]) -> int | None:
    """The best column that is filled for everyone, or else the fullest."""
    if table.column("name") is not None and table.column("id") is not None:
        return table.column("id")
    filled = {at: sum(1 for _, cells in rows if cells[at]) for at in kinds.values()}
    return max((at for at in filled if filled[at]), key=filled.__getitem__, default=None)


def _why_no_student(table: Spreadsheet, cells: list[str], names: list[int], kinds: dict[str, int]) -> str:
    name = " ".join(cells[at] for at in names)
    ids = {kind: cells[at] for kind, at in kinds.items() if cells[at]}
    if cells == list(map(tidy, table.header)):
        return "the header again"
    if re.fullmatch(r"[-=_*:| ]{3,}", "".join(cells)):
        return "which only separates rows"
    if not ids and (heading(name) in _ABOUT_COLUMNS or (not name.strip() and is_canvas(table))):
        return "which describes the columns"
    is_called_test = sorted(words_in(name)) == ["student", "test"] and "number" not in ids
    if (is_canvas(table) and is_called_test) or ids.get("login", "").endswith("_previewuser"):
        return "the platform's test student"
    role = table.column("role", "roles")
    if role is not None and _STAFF.match(cells[role]):
        return f"whose role is {cells[role]}"
    return ""


def _brief(cells: list[str]) -> str:
    return ", ".join(filter(None, map(tidy, cells)))[:60]
