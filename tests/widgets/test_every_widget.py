"""What holds for each widget in each state, and for each view."""

import inspect
from functools import cache
from xml.etree import ElementTree

import pytest
from bs4 import BeautifulSoup

import mlirlab
import mlirlab_widgets
from mlirlab.diagrams.layout import lay_out
from mlirlab.drawing import VIEWS
from mlirlab_widgets import Widget, page
from mlirlab_widgets.core.embed import record
from support.hostile import MARKUP, WIDGETS, hostile
from support.lessons import run_lesson


@cache
def recorded(name):
    widget = WIDGETS[name]()
    widget.frame_limit = 30
    return widget, record(widget).frames


def test_no_widget_is_left_out():
    classes = dict(inspect.getmembers(mlirlab_widgets, inspect.isclass))
    assert {name for name, kind in classes.items() if Widget in kind.__mro__[1:]} == WIDGETS.keys()


@pytest.mark.parametrize("name", WIDGETS)
def test_markup_in_a_program_stays_text(name):
    widget, frames = recorded(name)
    assert frames[0].error is None
    pieces = {panel.html for frame in frames for panel in frame.panel.walk()}
    shown = BeautifulSoup("".join(pieces), "html.parser")
    assert not shown.select("img, script, [onerror]")
    assert MARKUP in shown.text
    whole = BeautifulSoup(page(MARKUP, widget), "html.parser")
    assert [tag.name for tag in whole.select("img, script, [onerror]")] == ["script"]


@pytest.mark.parametrize("name", WIDGETS)
def test_a_frame_seen_before_needs_no_layout(name):
    widget, frames = recorded(name)
    seen = [widget.render(frame.state).data() for frame in frames]
    layouts = lay_out.cache_info().misses
    assert [widget.render(frame.state).data() for frame in reversed(frames)] == seen[::-1]
    assert lay_out.cache_info().misses == layouts


@pytest.mark.parametrize("view", VIEWS)
def test_markup_stays_text_in_a_diagram(view):
    diagram = mlirlab.draw(mlirlab.parse(hostile(run_lesson("04").exchange)), view)
    for svg in (diagram.svg, diagram.inline_svg()):
        tree = ElementTree.fromstring(svg)
        assert {tag.tag.partition("}")[2] for tag in tree.iter()} <= {"svg", "g", "path", "polygon", "text"}
        assert "</script><img" in "".join([*tree.itertext(), diagram.description])
        assert tree.get("aria-label") == diagram.description
