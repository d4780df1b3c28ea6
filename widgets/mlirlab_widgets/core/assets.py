"""The front end, joined into the one ES module that both JupyterLab and finished pages run."""

from __future__ import annotations

import json
import re
from functools import cache
from importlib.resources import files

from mlirlab.diagrams.palette import PALETTE

_SCRIPTS = ("dom", "heat", "pointing", "links", "controls", "editor", "panels", "view", "main")
_STYLES = ("frame", "controls", "code", "panels")


@cache
def module() -> str:
    """The scripts import each other so that a linter can follow them. Joined, they need not."""
    tones = "".join(f".{tone}{{--tone:{colour.hex}}}" for tone, colour in PALETTE.items())
    colours = "".join(f"--{tone}:{colour.hex};" for tone, colour in PALETTE.items())
    style = f":host{{{colours}}}{tones}" + "".join(_read(f"{name}.css") for name in _STYLES)
    script = "".join(_read(f"{name}.js") for name in _SCRIPTS)
    script = re.sub(r"^import .*\n|^export (?!default)", "", script, flags=re.MULTILINE)
    return f"const STYLE = {json.dumps(style)};\n{script}"


def _read(name: str) -> str:
    text = (files("mlirlab_widgets") / "static" / name).read_text(encoding="utf-8")
    return re.sub(r"^ +", "", text, flags=re.MULTILINE)
