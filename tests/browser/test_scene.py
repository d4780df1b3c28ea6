"""The figure in a browser: its layout at every step, Play, the keyboard and dragging."""

from xml.etree import ElementTree

import pytest
from playwright.sync_api import expect

from mlirlab.tools.random_programs.tensors import tensor_program
from mlirlab_widgets import MemoryView, Scene, ThreadView, TileView, page
from support.browsing import WIDGET
from support.kernels import kernel
from support.lessons import run_lesson

pytestmark = pytest.mark.browser

FAULTS = """figure => {
  const faults = [], range = figure.querySelector("input"), svg = figure.querySelector("svg");
  const meet = (a, b) =>
    a.left < b.right - 1 && b.left < a.right - 1 && a.top < b.bottom - 3 && b.top < a.bottom - 3;
  for (let step = 0; step <= Math.min(range.max, 24); step++) {
    range.value = step;
    range.dispatchEvent(new Event("input"));
    const frame = svg.getBoundingClientRect();
    const texts = [...svg.querySelectorAll("text")].filter((text) => text.textContent);
    const boxes = texts.map((text) => text.getBoundingClientRect());
    const toScreen = svg.getScreenCTM();
    const points = [...svg.querySelectorAll(".shaft")].flatMap((path) => [...Array(30).keys()].map(
      (n) => path.getPointAtLength((n / 29) * path.getTotalLength()).matrixTransform(toScreen)));
    texts.forEach((text, at) => {
      const box = boxes[at], say = (what) => faults.push(`step ${step}: ${text.textContent} ${what}`);
      const covers = ({ x, y }) => meet(box, new DOMRect(x, y, 0, 0));
      if (parseFloat(getComputedStyle(text).fontSize) * toScreen.a < 12) say("is small");
      const beyond = Math.max(frame.left - box.left, box.right - frame.right, box.bottom - frame.bottom);
      if (beyond > 1) say("is cut off");
      if (boxes.slice(0, at).some((other) => meet(box, other))) say("is over other text");
      if (!text.closest(".badge") && points.some(covers)) say("is under an arrow");
    });
  }
  return faults;
}"""


def show(tab, tmp_path, *widgets, width=1000):
    (tmp_path / "page.html").write_text(page("Scenes", *widgets), encoding="utf-8")
    tab.page.set_viewport_size({"width": width, "height": 900})
    tab.page.goto((tmp_path / "page.html").as_uri())
    expect(tab.page.locator(".scene svg")).to_have_count(len(widgets))
    return tab.page.locator(WIDGET)


def opening(lesson):
    return run_lesson(lesson).widgets[0]


@pytest.fixture(scope="module")
def many_scenes():
    others = [MemoryView(kernel(name)) for name in ("reduction", "transpose")]
    others += [
        ThreadView(run_lesson("03").overlap),
        TileView(run_lesson("07").shared, sizes=[10, 20], release=15),
    ]
    for widget in others:
        widget.frame_limit = 1
    scenes = [Scene(tensor_program(seed)) for seed in range(6)]
    return [*map(opening, ["03", "04", "05", "07", "08"]), *scenes, *others]


@pytest.mark.parametrize("width", [390, 1400])
def test_nothing_covers_a_label_at_any_step(tab, tmp_path, many_scenes, width):
    for widget in show(tab, tmp_path, *many_scenes, width=width).all():
        for button in widget.locator("[data-name=version] button").all() or [None]:
            if button:
                button.click()
            assert widget.locator(".scene").evaluate(FAULTS) == [], widget.locator(".heading").inner_text()
    assert tab.page.evaluate("document.documentElement.scrollWidth") <= width
    assert tab.complaints == []


def test_the_keyboard_steps_and_the_switch_keeps_the_step(tab, tmp_path):
    widget = show(tab, tmp_path, opening("03"))
    caption = widget.locator(".caption[aria-live=polite]")
    widget.get_by_role("slider").press("ArrowRight")
    expect(caption).to_contain_text("Thread 3 expects 1")
    widget.get_by_role("button", name="two, as it has now").press("Enter")
    expect(caption).to_contain_text("Thread 3 reads 4")


@pytest.mark.parametrize("motion", ["no-preference", "reduce"])
def test_play_runs_to_the_end_and_moves_only_if_the_reader_likes_motion(tab, tmp_path, motion):
    tab.page.emulate_media(reduced_motion=motion)
    tab.page.clock.install()
    widget = show(tab, tmp_path, opening("05"))
    moving = widget.get_by_role("button", name="Play").evaluate(
        """play => {
          play.click();
          return play.getRootNode().querySelector("svg").getAnimations({ subtree: true }).length;
        }"""
    )
    assert (moving > 0) == (motion == "no-preference")
    tab.page.clock.run_for(20_000)
    expect(widget.locator(".caption")).to_have_text("The run is over.")
    expect(widget.get_by_role("button", name="Play")).to_be_visible()


@pytest.mark.parametrize(
    ("lesson", "handle", "goal", "version"),
    [
        ("07", ".knob", "[data-name='%C'] .cell", "the original C, as in MLIR 16"),
        ("08", ".grab .cell", "text.aside:text-is('block 0')", "each block"),
        ("08", ".grab .cell", ".pill", "each thread"),
    ],
)
def test_dragging_an_arrow_or_a_buffer_flips_the_switch(tab, tmp_path, lesson, handle, goal, version):
    widget = show(tab, tmp_path, opening(lesson))
    widget.locator(handle).first.drag_to(widget.locator(goal).first, force=True)
    expect(widget.get_by_role("button", name=version)).to_have_attribute("aria-pressed", "true")


def test_dragging_works_by_touch(tab, tmp_path):
    widget = show(tab, tmp_path, opening("07"), width=390)
    boxes = [widget.locator(part).first.bounding_box() for part in (".knob", "[data-name='%C'] .cell")]
    start, end = ({"x": it["x"] + it["width"] / 2, "y": it["y"] + it["height"] / 2} for it in boxes)
    screen = tab.context.new_cdp_session(tab.page)
    screen.send("Emulation.setTouchEmulationEnabled", {"enabled": True})
    for kind, points in ("touchStart", [start]), ("touchMove", [end]), ("touchEnd", []):
        screen.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
    expect(widget.get_by_role("button", name="the original C, as in MLIR 16")).to_have_attribute(
        "aria-pressed", "true"
    )


@pytest.mark.parametrize("lesson", ["03", "05", "07", "08"])
def test_on_a_phone_the_token_that_the_switch_changes_is_in_sight(tab, tmp_path, lesson):
    widget = show(tab, tmp_path, opening(lesson), width=390)
    widget.locator(".summary").scroll_into_view_if_needed()
    expect(widget.locator(".summary mark").first).to_be_in_viewport(ratio=0.9)


def test_the_full_screen_fits_a_projector_and_takes_the_arrow_keys(tab, tmp_path):
    widget = show(tab, tmp_path, opening("05"))
    tab.page.set_viewport_size({"width": 1280, "height": 720})
    widget.get_by_role("button", name="Full screen").click()
    expect(widget.locator(".summary")).to_be_hidden()
    for part in ".heading", ".scene svg", ".caption", ".note.wrong >> nth=0":
        expect(widget.locator(part)).to_be_in_viewport(ratio=1)
    tab.page.keyboard.press("ArrowLeft")
    expect(widget.locator(".player")).to_contain_text("step 2 of")
    tab.page.keyboard.press("ArrowDown")
    expect(widget.locator(".note.good")).to_be_in_viewport(ratio=1)


def test_a_step_is_downloaded_with_its_caption(tab, tmp_path):
    widget = show(tab, tmp_path, opening("03"))
    widget.get_by_role("slider").press("ArrowRight")
    with tab.page.expect_download() as download:
        widget.locator(".scene").get_by_role("button", name="SVG").click()
    assert "Thread 3 expects 1" in "".join(ElementTree.parse(download.value.path()).getroot().itertext())
