"""A student gets their own exercises from the notebook of the whole class, in real JupyterLab."""

import pytest
from playwright.sync_api import expect

from support.classes import command
from support.lab import run_all, running_lab

pytestmark = pytest.mark.browser


def test_the_link_opens_the_students_own_notebook(tab, tmp_path):
    (tmp_path / "roster.csv").write_text("name,id\nAl Li,007\nBo,8")
    assert (
        command("hand-out", tmp_path / "roster.csv", tmp_path / "week1", "--only", "1", "--one-notebook") == 0
    )
    start = (tmp_path / "week1" / "to_send" / "start.ipynb").read_text(encoding="utf-8")
    with running_lab(tmp_path) as server:
        typed = start.replace(r"my_id = \"\"", r"my_id = \"7\"")
        typed = typed.replace(r"my_name = \"\"", r"my_name = \"Al Li\"")
        (tmp_path / "lessons" / "start.ipynb").write_text(typed, encoding="utf-8")
        run_all(tab.page, server, "start.ipynb")
        tab.page.get_by_role("link", name="Open my-week1.ipynb").click()
        expect(tab.page.get_by_text("Al Li (7)").last).to_be_visible()
