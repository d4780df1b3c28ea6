import re
from xml.etree import ElementTree

import pygraphviz
import pytest

import mlirlab
from mlirlab.tools.random_programs.tensors import tensor_program
from support.corpus import case
from support.lessons import run_lesson


def boxes(graph):
    """The names in each box, with the boxes inside it."""

    def names(nodes):
        return {found[1] for node in nodes if (found := re.search(r"<b>(%\w+)</b>", node.attr["label"]))}

    return [(names(inner.nodes()), boxes(inner)) for inner in graph.subgraphs()]


def test_a_slice_is_drawn_inside_its_parent():
    graph = pygraphviz.AGraph(string=mlirlab.draw(run_lesson("04").half, "aliasing").dot)
    assert boxes(graph) == [({"%t", "%r", "%low", "%filled"}, [({"%low", "%filled"}, [])])]


def test_a_conflict_runs_from_definition_to_write_to_read():
    graph = pygraphviz.AGraph(string=mlirlab.draw(run_lesson("04").exchange, "aliasing").dot)
    arrows = {tuple(end.attr["class"] or "" for end in edge): edge.attr["label"] for edge in graph.edges()}
    assert set(arrows) == {("definition", ""), ("definition", "write"), ("write", "read")}
    assert "copy" in arrows["definition", ""]


@pytest.mark.parametrize("spelling", [15, 22])
def test_the_release_changes_the_picture(spelling):
    module = case(f"scratch-is-read.{spelling}")
    assert "%scratch, %mine" in repr(mlirlab.draw(module, "aliasing", release=15))
    assert "Conflict" in repr(mlirlab.draw(module, "aliasing", focus="%mine"))


@pytest.mark.parametrize("seed", range(15))
def test_any_program_can_be_drawn_and_is_folded_to_size(seed):
    diagram = mlirlab.draw(mlirlab.parse(tensor_program(seed)), "aliasing", size=8)
    assert ElementTree.fromstring(diagram.svg).get("aria-label") == diagram.description
    assert diagram.dot.count("<b>%") <= 10
