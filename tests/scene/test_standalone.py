"""A scene as a file."""

from xml.etree import ElementTree

import pytest

from mlirlab.ir import Error
from mlirlab_widgets import Scene
from support.lessons import run_lesson
from support.scenes import Shown


@pytest.fixture
def figure():
    return run_lesson("03").widgets[0]


def words(svg):
    return " ".join(text.text for text in ElementTree.fromstring(svg).iterfind(".//{*}text"))


def test_it_shows_the_step_that_the_widget_opens_on(figure):
    assert figure.title in words(figure.svg())
    assert Shown(figure.at()).caption in words(figure.svg())


def test_a_version_and_a_step_can_be_named(figure):
    shown = Shown(figure.at(version="two, as it has now"))
    assert shown.captions[2] in words(figure.svg("two, as it has now", 2))


@pytest.mark.parametrize(
    ("options", "said"), [({"version": "x"}, "no version 'x'"), ({"step": 99}, "no step 99")]
)
def test_what_it_does_not_have_is_refused(figure, options, said):
    with pytest.raises(Error, match=said):
        figure.svg(**options)


def test_an_animation_has_every_step_of_both_versions_and_needs_no_script(figure):
    svg = figure.svg(animated=True)
    for version in figure.versions:
        assert all(caption in words(svg) for caption in Shown(figure.at(version=version)).captions[1:])
    assert "<script" not in svg
    assert "href" not in svg


def test_a_title_stays_text():
    title = "<script>alert(1)</script> & \x07more"
    svg = Scene(run_lesson("04").exchange, title=title).svg()
    assert "<script>alert(1)</script> & more" in words(svg).replace("  ", " ")
