"""The lab in a tab: the book's JupyterLite site."""

import json
import shutil

import nbformat
import pytest
from playwright.sync_api import expect

from mlirlab.classroom.course import lessons
from solutions import solve
from support.browsing import WIDGET, edit, serving
from support.classes import grades, hand_out
from support.lab import NOTEBOOK, run_all_cells, run_cell, wait_for_kernel

pytestmark = [pytest.mark.browser, pytest.mark.usefixtures("with_python")]


def choose(page, menu, item):
    page.get_by_role("menuitem", name=menu, exact=True).click()
    page.locator(".lm-Menu-itemLabel").get_by_text(item, exact=True).click()


def save(page):
    page.evaluate("jupyterapp.commands.execute('docmanager:save').then(() => null)")


def download(page, path):
    save(page)
    with page.expect_download() as started:
        choose(page, "File", "Download")
    started.value.save_as(path)


def upload(page, path):
    with page.expect_file_chooser() as chooser:
        page.locator(".jp-FileBrowser").get_by_role("button", name="Upload Files").click()
    chooser.value.set_files(path)
    page.locator(".jp-DirListing-item", has_text=path.name).dblclick()
    wait_for_kernel(page, path.name)


def run_without_errors(page):
    outputs = run_all_cells(page)
    assert [output for output in outputs if output["output_type"] == "error"] == []


def test_a_lesson_runs_and_its_saved_copy_outlasts_a_new_edition(tab, site, tmp_path):
    edition = shutil.copytree(site, tmp_path / "book")
    page, name = tab.page, "02-dominance.ipynb"
    with serving(edition) as address:
        page.goto(f"{address}lessons/02-dominance.html")
        link = page.get_by_role("link", name="Open in JupyterLite").get_attribute("href")
        page.goto(link)
        wait_for_kernel(page, name)
        expect(page.locator(".jp-OutputArea-output", has_text="does not dominate").first).not_to_contain_text(
            ",<program>"
        )
        run_without_errors(page)
        run_cell(page, "%%answer 02-dominates", "\n# my own note")
        widget = page.locator(WIDGET, has=page.locator("button:visible", has_text="Edit the IR")).last
        edit(widget, lambda text: f"// my own edit\n{text}")
        expect(widget.locator(".cm-content .t-comment").first).to_have_text("// my own edit")
        save(page)

        run_cell(page, "%%answer 02-usable-values", "\n# only in the lab")
        save(page)
        page.goto(f"{address}lessons/02-dominance.html")
        page.locator("[data-cell=answer-02-dominates]").get_by_role("textbox").fill("# only in the page")
        with page.expect_download() as started:
            page.get_by_role("button", name="Download my work").click()
        joined = started.value.path().read_text(encoding="utf-8")
        for words in "my own note", "my own edit", "only in the lab", "only in the page":
            assert words in joined
        nbformat.validate(nbformat.reads(joined, 4))

        for lesson in lessons():
            notebook = json.loads(lesson.read_bytes())
            notebook["cells"][0]["source"] = "# A new edition"
            (edition / "lite" / "files" / lesson.name).write_text(json.dumps(notebook))
        listing = json.loads((edition / "lite/api/contents/all.json").read_bytes())
        for entry in listing["content"]:
            entry["last_modified"] = "2999-01-01T00:00:00Z"
        (edition / "lite/api/contents/all.json").write_text(json.dumps(listing))

        page.goto(link)
        page.wait_for_function(f"{NOTEBOOK}?.context?.isReady")
        kept = page.evaluate(f"{NOTEBOOK}.model.toString()")
        assert ("my own note" in kept, "my own edit" in kept, "A new edition" in kept) == (True, True, False)
        page.locator(".jp-DirListing-item", has_text="01-reading").dblclick()
        expect(page.get_by_role("heading", name="A new edition")).to_be_visible()
    assert [each for each in tab.complaints if each.startswith("outside")] == []


def test_homework_is_answered_in_the_tab_and_then_graded(tab, address, tmp_path):
    exercises, folder, page = ["01-old-values", "03-may-move"], tmp_path / "week1", tab.page
    students = hand_out(folder, ["Al Li", "Bo"], "--only", ",".join(exercises), "--one-notebook")
    page.goto(f"{address}lite/lab/index.html")
    upload(page, folder / "to_send" / "start.ipynb")
    run_cell(page, "my_id", instead='my_id = my_name = "Al Li"')
    run_without_errors(page)
    page.get_by_role("link", name="Open my-week1.ipynb").click()
    wait_for_kernel(page, "my-week1.ipynb")
    for id in exercises:
        variant = students["Al Li"].variant
        run_cell(page, f"%%answer {id}", instead=f"%%answer {id} {variant}\n{solve(id, variant)}")
    run_without_errors(page)
    download(page, folder / students["Al Li"].folder / "my-week1.ipynb")

    home = folder / students["Bo"].folder
    upload(page, sheet := next(home.glob("01-*.ipynb")))
    id, variant = exercises[0], students["Bo"].variant
    run_cell(page, f"%%answer {id}", instead=f"%%answer {id} {variant}\n{solve(id, variant)}")
    run_without_errors(page)
    expect(page.locator(WIDGET, has_text="Right.").last).to_be_visible()
    download(page, sheet)

    rows = grades(folder)
    earned = {name: [float(row[id]) > 0 for id in exercises] for name, row in rows.items()}
    assert earned == {"Al Li": [True, True], "Bo": [True, False]}
    assert [each for each in tab.complaints if each.startswith("outside")] == []


def test_a_long_check_can_be_stopped_and_the_kernel_keeps_its_names(tab, address):
    page, name = tab.page, "14-writing-a-pass.ipynb"
    page.goto(f"{address}lite/lab/index.html?path={name}")
    wait_for_kernel(page, name)
    run_cell(page, "# In the lab", "\nkept = 6 * 7")
    cell = page.locator(".jp-CodeCell", has_text="kept = 6 * 7")
    for stop in cell.get_by_role("button", name="Stop"), page.get_by_title("Interrupt the kernel"):
        page.evaluate(f"""() => {{
            const notebook = {NOTEBOOK}.content;
            notebook.activeCellIndex = notebook.widgets.findIndex((cell) => cell.model.type === "code");
            notebook.activeCell.model.sharedModel.setSource(
                "assert kept == 42  # kept = 6 * 7\\nmlirlab.check_pass(mlirlab.cse, effort=1000)");
            jupyterapp.commands.execute("notebook:run-cell");
        }}""")
        expect(cell).to_contain_text("Checking the pass", timeout=60_000)
        expect(cell.get_by_role("button", name="Stop")).to_be_visible()
        stop.first.click()
        expect(cell).to_contain_text("KeyboardInterrupt", timeout=60_000)
        expect(cell.get_by_role("button", name="Stop")).to_have_count(0)
