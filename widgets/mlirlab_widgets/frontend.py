"""The front end as the one ES module that notebooks and pages run, and frames packed for it to show."""

import base64
import gzip
import html
import json
import re
from functools import cache
from importlib.resources import files
from typing import Any

from mlirlab.diagrams.palette import PALETTE
from mlirlab.ir import DEFINITIONS

VERSION = 1
"""Of packed frames. They always travel with the script that reads them."""
_SCRIPTS = (
    "dom",
    "download",
    "heat",
    "pointing",
    "links",
    "zoom",
    "controls",
    "history",
    "textarea",
    "editor",
    "diagram",
    "lecture",
    "scene",
    "panels",
    "moves",
    "keeping",
    "view",
    "main",
)
_STYLES = ("frame", "controls", "tokens", "code", "panels", "scene", "print")


@cache
def module() -> str:
    """The scripts import each other so that a linter can follow them. Joined, they need not."""
    tones = "".join(f".{tone}{{--tone:{colour.hex}}}" for tone, colour in PALETTE.items())
    colours = "".join(f"--{tone}:{colour.hex};" for tone, colour in PALETTE.items())
    style = f":host{{{colours}}}{tones}" + "".join(_read(f"{name}.css") for name in _STYLES)
    script = "".join(_read(f"{name}.js") for name in _SCRIPTS)
    script = re.sub(r"^import .*\n|^export (?!default)", "", script, flags=re.MULTILINE)
    return (
        f"const STYLE = {json.dumps(style)};\nconst OP_NAMES = {json.dumps(sorted(DEFINITIONS))};\n{script}"
    )


def _read(name: str) -> str:
    text = (files("mlirlab_widgets") / "static" / name).read_text(encoding="utf-8")
    return re.sub(r"^ +", "", text, flags=re.MULTILINE)


def script() -> str:
    return f'<script type="module">{module()}</script>'


@cache
def small_script() -> str:
    """The same in a third of the space, for a notebook, where each output needs its own."""
    return (
        f'<script type="module">const bytes = Uint8Array.from(atob("{_compressed(module())}"), '
        "(letter) => letter.charCodeAt(0));"
        'const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));'
        'const reply = new Response(stream, { headers: { "Content-Type": "text/javascript" } });'
        "import(URL.createObjectURL(await reply.blob()));</script>"
    )


def pack(frames: list[Any], leads_to: dict[str, int]) -> str:
    """Frames as compressed JSON, in which a panel or control that recurs is stored once."""
    numbers: dict[str, int] = {}

    def store(piece: Any) -> int:
        if isinstance(piece, dict) and "children" in piece:
            piece = piece | {"children": [store(child) for child in piece["children"]]}
        return numbers.setdefault(json.dumps(piece), len(numbers))

    stored = [
        frame | {"controls": list(map(store, frame["controls"])), "root": store(frame["root"])}
        for frame in frames
    ]
    data = {
        "version": VERSION,
        "frames": stored,
        "pieces": list(map(json.loads, numbers)),
        "states": [[json.loads(state), number] for state, number in leads_to.items()],
    }
    return _compressed(json.dumps(data, separators=(",", ":")))


def player(packed: str, text: str, **flags: bool) -> str:
    """An element that the script brings to life. Until then, and in a search index, it is `text`."""
    attributes = "".join(f' data-{name}="{str(value).lower()}"' for name, value in flags.items())
    return f'<mlirlab-frames data-frames="{packed}"{attributes}>{plain(text)}</mlirlab-frames>'


def plain(text: str) -> str:
    return f'<pre style="white-space:pre-wrap">{html.escape(text)}</pre>'


def _compressed(text: str) -> str:
    return base64.b64encode(gzip.compress(text.encode(), mtime=0)).decode()
