"""The lessons. Each is declared by its notebook alone."""

from pathlib import Path


def lessons() -> list[Path]:
    """The notebooks that an installed mlirlab carries, or those of the checkout that it runs from."""
    package = Path(__file__).resolve().parent.parent
    folder = package / "lessons" if (package / "lessons").is_dir() else package.parent / "notebooks"
    return sorted(folder.glob("*.ipynb"))
