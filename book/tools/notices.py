"""The fonts that the book ships, and the licence texts of those, of its editor and of its Python packages."""

from __future__ import annotations

import html
import re
import shutil
import tempfile
from importlib.metadata import files
from pathlib import Path

from book.tools.lite import WITH_IPYTHON
from book.tools.runtime import NPM, PURE, bundle_editor, is_available

FONTS = {"inter": "Inter", "jetbrains-mono": "JetBrains Mono", "source-serif-4": "Source Serif 4"}
FACES = ["400-normal", "400-italic", "600-normal", "700-normal"]


def installed_fonts() -> dict[str, Path]:
    """They come from npm. A book that is built without it uses the reader's own fonts."""
    folders = {family: NPM / "@fontsource" / name for name, family in FONTS.items()}
    return {family: folder for family, folder in folders.items() if folder.is_dir()}


def add_fonts(static: Path) -> None:
    rules = []
    for family, folder in installed_fonts().items():
        for face in FACES:
            file = f"{folder.name}-latin-{face}.woff2"
            shutil.copyfile(folder / "files" / file, static / file)
            weight, style = face.split("-")
            kind = f'font-family: "{family}"; font-weight: {weight}; font-style: {style};'
            rules.append(f"@font-face {{ {kind} font-display: swap; src: url({file}); }}")
    (static / "fonts.css").write_text("\n".join(rules), encoding="utf-8")


def licences() -> str:
    texts = {name: (folder / "LICENSE").read_text("utf-8") for name, folder in installed_fonts().items()}
    if is_available():
        with tempfile.TemporaryDirectory() as scratch:
            for name in sorted(bundle_editor(Path(scratch) / "editor.js")):
                texts[f"{name}, for the editor"] = (NPM / name / "LICENSE").read_text("utf-8")
    for name in sorted({"numpy", "ipython", *PURE, *WITH_IPYTHON}):
        found = [file for file in files(name) or () if re.search(r"-info/.*(LICEN[CS]E|COPYING)", str(file))]
        texts[f"{name}, for Python"] = "\n\n".join(file.read_text("utf-8") for file in found)
    folds = []
    for name, text in texts.items():
        lines = html.escape(text).replace("\n", "&#10;")  # a blank line would end the HTML
        folds.append(f'<details><summary>{name}</summary><pre class="licence">{lines}</pre></details>')
    return "\n".join(folds)
