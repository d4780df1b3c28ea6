"""What holds of every picture, with no browser: no text covers other text, and nothing jumps."""

import itertools
import re
from xml.etree import ElementTree

import pytest

from mlirlab.scene.film import films
from mlirlab.scene.layout import NARROW, WIDE
from mlirlab.scene.shapes import SMALL, Box, mono_width_of, width_of
from support.pictures import PROGRAMS, pictures


def tree_of(pieces):
    """Each text has its place in the whole picture."""
    tree = ElementTree.fromstring(f"<g>{''.join(pieces)}</g>")
    for row in tree.iterfind(".//g[@transform]"):
        for axis, shift in zip("xy", re.findall(r"-?\d+", row.get("transform")), strict=True):
            for text in row.iter("text"):
                text.set(axis, str(float(text.get(axis)) + int(shift)))
    return tree


def box_of(text):
    size = float(text.get("font-size"))
    width = (mono_width_of if text.get("font-family") else width_of)(text.text, size) - 1
    left = (
        float(text.get("x"))
        - {"start": 0, "middle": 0.5, "end": 1}[text.get("text-anchor", "middle")] * width
    )
    return Box(left, float(text.get("y")) - 0.76 * size, width, 0.92 * size)


def heads_of(tree):
    for head in tree.iterfind(".//*[@class='head']"):
        x, y = map(float, re.findall(r"-?\d+", head.get("transform"))[:2])
        yield Box(x, y, 0, 0).grown(2)


@pytest.mark.parametrize("name", PROGRAMS)
def test_no_text_meets_other_text_or_an_arrowhead_or_the_edge(name):
    for picture in pictures(PROGRAMS[name]):
        for film in films(picture, [WIDE, NARROW]):
            for pieces in film.moments[:: 1 + len(film.moments) // 8]:
                tree = tree_of(pieces)
                boxes = [(text.text, box_of(text)) for text in tree.iter("text")]
                assert min(float(text.get("font-size")) for text in tree.iter("text")) >= SMALL
                assert [said for said, it in boxes if it.x < -1 or it.right > film.width + 1] == []
                assert [said for said, it in boxes if it.y < 0 or it.bottom > film.height] == []
                assert [
                    (a, b) for (a, one), (b, two) in itertools.combinations(boxes, 2) if one.meets(two)
                ] == []
                assert [said for said, it in boxes if any(map(it.meets, heads_of(tree)))] == []


@pytest.mark.parametrize("name", PROGRAMS)
def test_an_array_that_all_threads_see_stays_in_its_place(name):
    for picture in pictures(PROGRAMS[name]):
        names = [cells.name for cells in picture.arrays]
        places = {}
        for pieces in films(picture, [WIDE])[0].moments:
            for part in tree_of(pieces).iterfind("g[@data-owner='']"):
                title = part.find("*[@class='name']")
                if title is not None and names.count(part.get("data-name")) == 1:
                    place = title.get("x"), title.get("y")
                    assert places.setdefault(part.get("data-name"), place) == place


def doubled(shape):
    return f"""!t = tensor<{shape}xi32>
    func.func @main(%a: !t) -> !t {{
      %r = arith.addi %a, %a : !t
      return %r : !t
    }}"""


@pytest.mark.parametrize("shape", ["64", "8x8", "4x4x4", "2x2x4x4"])
@pytest.mark.parametrize("width", [WIDE, NARROW])
def test_an_array_of_64_elements_keeps_its_numbers(shape, width):
    picture = pictures(doubled(shape))[0]
    (film,) = films(picture, [width])
    cells = tree_of(film.moments[-1]).findall("g[@data-name='%r']/g/g/text")
    (result,) = picture.replay.run.outcome.results
    assert [int(cell.text) for cell in cells] == result.data.ravel().tolist()
    assert film.width == width


def test_a_larger_array_has_a_window_whose_label_names_its_elements():
    picture = pictures(doubled("30x40x50"))[0]
    tree = tree_of(films(picture, [WIDE])[0].moments[1])
    (label,) = (it.text for it in tree.findall("g[@data-name='%r']/text[@class='aside']"))
    rows, columns = map(int, re.fullmatch(r"\[0, 0:(\d), 0:(\d)\]", label).groups())
    (result,) = picture.replay.run.outcome.results
    shown = [float(cell.text) for cell in tree.findall("g[@data-name='%r']/g/g/text")]
    assert shown == result.data[0, :rows, :columns].ravel().tolist()
