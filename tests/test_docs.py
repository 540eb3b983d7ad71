"""Every `ogive` command and Python example in the docs runs, page by page."""

import re
import shlex
import shutil
from pathlib import Path

import polars as pl
import pytest
from starlette.testclient import TestClient
from support import command

import ogive
from ogive import exam

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(sh|python)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def sit_first_candidate(db):
    """Stands for a person at the browser, who picks the first option every time."""
    path = pl.read_csv("links.csv")["path"][0]
    with TestClient(exam.application(db)) as client:
        while stage := re.search(r'name="stage" value="([\d.]+)"', client.get(path).text):
            for action in ("start", "review", "submit"):
                client.post(path, data={"action": action, "stage": stage[1], "q0": 0, "q1": 0, "q2": 0})


@pytest.mark.parametrize("page", [page for page in PAGES if BLOCK.search(page.read_text())], ids=lambda page: page.name)
def test_examples_run(page, example, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(example, "example")
    names, ran = {}, 0
    for language, text in BLOCK.findall(page.read_text()):
        if language == "python":
            exec(compile(text, page.name, "exec"), names)
            ran += 1
        for line in re.findall(r"^ogive .*", text.replace("\\\n", " "), re.MULTILINE) * (language == "sh"):
            arguments = shlex.split(line, comments=True)[1:]
            if arguments[:2] == ["exam", "serve"]:
                sit_first_candidate(arguments[3])
            else:
                command(*arguments)
            ran += 1
    assert ran


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    text = re.sub(r"`[^`]*`", "", page.read_text())
    assert not [link for link in re.findall(r"\]\(([^)#]+)", text) if not (page.parent / link).exists()]


def test_the_reference_has_every_public_name_and_notice():
    reference, notices = (ROOT / "docs/api.md").read_text(), (ROOT / "docs/notices.md").read_text()
    assert all(getattr(ogive, name) for name in ogive.__all__)
    assert not [
        name
        for name in (*ogive.__all__, *ogive.charts.__all__, *exam.__all__)
        if not re.search(rf"\b{name}\b", reference)
    ]
    source = "".join(path.read_text() for path in (ROOT / "src").rglob("*.py"))
    codes = re.findall(r'Notice\(\s*"(\w+)"', source) + re.findall(
        r'notice_about\((?:[^"]|"[^a-z"]*")*?,\s*"(\w+)",', source
    )
    assert len(codes) > 30 and not [code for code in codes if f"`{code}`" not in notices]
