"""A user's text inside an SVG file."""

import html
import re

_NOT_IN_XML = re.compile(r"[\x00-\x1f\ud800-\udfff\ufffe\uffff]")


def escaped(words: str) -> str:
    """For an element or an attribute. XML has no way to write a control character or half a character."""
    return html.escape(_NOT_IN_XML.sub(" ", words))
