"""Widgets and panels as one HTML file."""

import html

from mlirlab_widgets.core.embed import fragment
from mlirlab_widgets.core.widget import Figure, Widget
from mlirlab_widgets.frontend import script
from mlirlab_widgets.panels import Panel


def page(title: str, *parts: Widget | Panel | str) -> str:
    """One self-contained HTML file of widgets and panels. A string is a heading."""
    body = "".join(
        f"<h2>{html.escape(part)}</h2>"
        if isinstance(part, str)
        else fragment(Figure(part) if isinstance(part, Panel) else part)
        for part in parts
    )
    return (
        '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width, initial-scale=1"><link rel="icon" href="data:,">'
        f"<title>{html.escape(title)}</title><style>:root{{color-scheme:light dark}}"
        "body{font:16px/1.5 system-ui,sans-serif;max-width:76rem;margin:2rem auto;padding:0 1rem}"
        "h1{font-size:1.5rem;overflow-wrap:anywhere}h2{font-size:1.15rem;margin-top:2rem}</style></head>"
        f"<body><main><h1>{html.escape(title)}</h1>{body}</main>{script()}</body></html>\n"
    )
