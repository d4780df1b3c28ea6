"""Links a lesson's terms to the glossary. A learner's folder has no glossary, so only the book does this."""

from __future__ import annotations

import re
from pathlib import Path

GLOSSARY = Path(__file__).resolve().parent.parent / "glossary.md"
EVERYDAY = {
    *("block", "fold", "grid", "handle", "host", "in place", "mapping"),
    *("op", "pass", "result", "type", "use", "value"),
}
"""These words have other meanings too, so they are linked only where a lesson sets them in bold."""
_NO_LINKS = re.compile(
    r"(```.*?```|`[^`]*`|\[[^\]]*\]\([^)]*\)|<summary>.*?</summary>|^#[^\n]*)", re.DOTALL | re.MULTILINE
)


def terms() -> list[str]:
    """The longest come first, so that "block argument" is found before "block"."""
    entries = re.findall(r"^(\w.*)\n  \S", GLOSSARY.read_text(encoding="utf-8"), flags=re.MULTILINE)
    return sorted(entries, key=len, reverse=True)


def taught_in() -> dict[str, tuple[str, str]]:
    """For each term, the lesson that its entry links to, and the anchor of the section there."""
    entry = r"^(\w.*)\n  \S.*\n\n  Lesson: \[.*\]\(\.\./notebooks/(.*)\.ipynb#(.*)\)$"
    found = re.findall(entry, GLOSSARY.read_text(encoding="utf-8"), flags=re.MULTILINE)
    return {term: (lesson, anchor) for term, lesson, anchor in found}


def link_terms(text: str, linked: set[str]) -> str:
    """Link the first mention of each term that is not in `linked` yet, and add it to that set."""
    known = {term.lower(): term for term in terms()}
    mention = re.compile(rf"(?<![\w-])({'|'.join(map(re.escape, known))})s?(?![\w-])", re.IGNORECASE)

    def link(match: re.Match[str]) -> str:
        term = known[match[1].lower()]
        is_bold = match.string[: match.start()].endswith("**") and match.string[match.end() :].startswith(
            "**"
        )
        if term in linked or (term in EVERYDAY and not is_bold):
            return match[0]
        linked.add(term)
        return f"{{term}}`{match[0]} <{term}>`"

    pieces = _NO_LINKS.split(text)
    pieces[::2] = [mention.sub(link, prose) for prose in pieces[::2]]
    return "".join(pieces)
