"""What the book's build does without Node.js, and what it must ship for Pyodide."""

import tomllib

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from book.tools import build, lite, runtime
from mlirlab.classroom.course import lessons


def test_ci_never_builds_half_a_book(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("CI", "true")
    with pytest.raises(SystemExit, match="CI must build the whole book"):
        build.build(tmp_path)


def test_a_lesson_without_python_behind_it_points_to_the_lab():
    page = str(build.as_page(lessons()[1], computes=False))
    assert "open the lesson in the lab" in page
    assert "data-frames=" in page
    assert "data-recipe=" not in page


def test_the_book_ships_all_that_the_wheel_requires_under_pyodide():
    project = tomllib.loads((runtime.ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    required = {
        canonicalize_name(each.name)
        for each in map(Requirement, project["dependencies"])
        if not each.marker or each.marker.evaluate({"sys_platform": "emscripten"})
    }
    assert required <= {"numpy", *runtime.PURE, *lite.WITH_IPYTHON}
