"""Whole exams in Chromium."""

import shutil

import pytest
from axe_playwright_python.sync_playwright import Axe
from exam_support import made, parsed, serving
from playwright.sync_api import expect, sync_playwright
from support import command

from ogive import exam

RULES = {"runOnly": ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa", "wcag22aa", "best-practice"]}


@pytest.fixture(scope="module")
def browser():
    if not shutil.which("chromium"):
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture(scope="module")
def site(browser, tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    paths = made(folder / "exam.db", folder, 8, time_limit=30)
    with serving(folder / "exam.db") as address:
        yield (address + path for path in paths)
    assert not exam.verify(folder / "exam.db").faults


def started(browser, site, **options):
    page = browser.new_context(**options).new_page()
    page.goto(next(site))
    page.get_by_role("button", name="Start").click()
    expect(page.locator("h1")).to_have_text("Part 1")
    return page


def accessible(page):
    found = Axe().run(page, options=RULES)
    assert not found.violations_count, found.generate_report()
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


@pytest.mark.parametrize("scripts", [True, False])
def test_by_mouse(browser, site, scripts):
    page = started(browser, site, java_script_enabled=scripts)
    for part, count in ((1, 2), (2, 4)):
        for n in range(count):
            page.get_by_text("right").nth(n).click()
        if scripts:
            expect(page.get_by_text("Saved", exact=True)).to_have_count(count)
        else:
            page.get_by_role("button", name="Save answers").click()
            expect(page.get_by_text("Your answers are saved")).to_be_visible()
        page.reload()
        expect(page.locator("input:checked")).to_have_count(count)
        page.get_by_role("button", name="Review and submit").click()
        expect(page.get_by_role("link", name="Question 4")).to_have_count(int(part == 1))
        page.get_by_role("button", name=f"Submit part {part}").dblclick()
        expect(page.locator("h1")).to_have_text("Part 2" if part == 1 else "You passed")
    page.go_back()
    expect(page.locator("h1")).to_have_text("You passed")


def test_by_keyboard_alone(browser, site):
    page = browser.new_page()
    page.goto(next(site))

    def press(*keys):
        for key in keys:
            page.keyboard.press(key)

    press("Tab", "Enter")
    expect(page.locator("fieldset")).to_have_count(4)
    for place in parsed(page.content().replace(' checked=""', "")).right:
        press("Tab", "Space", *["ArrowDown"] * place)
    press("Tab", "Enter")
    expect(page.get_by_text("answered every question")).to_be_visible()
    press("Tab", "Enter")
    expect(page.locator("h1")).to_have_text("You passed")


def test_a_click_is_not_called_saved_until_it_is(browser, site):
    page = started(browser, site)
    page.context.set_offline(True)
    page.get_by_text("right").first.click()
    expect(page.get_by_text("Trying again")).to_be_visible()
    expect(page.get_by_text("Saved", exact=True)).to_have_count(0)
    page.get_by_role("button", name="Review and submit").click()
    page.context.set_offline(False)
    expect(page.get_by_text("not answered 3 questions")).to_be_visible(timeout=10_000)


def test_a_second_tab_follows_the_first(browser, site):
    page = started(browser, site)
    other = page.context.new_page()
    other.goto(page.url)
    page.get_by_role("button", name="Review and submit").click()
    page.get_by_role("button", name="Submit part 1").click()
    expect(page.locator("h1")).to_have_text("You did not pass")
    other.get_by_text("right").first.click()
    expect(other.locator("h1")).to_have_text("You did not pass")


def test_the_page_moves_on_when_time_runs_out(browser, tmp_path):
    paths = made(tmp_path / "exam.db", tmp_path, time_limit=0.04)
    with serving(tmp_path / "exam.db") as address:
        expect(started(browser, iter([address + paths[0]])).get_by_text("Your time ran out")).to_be_visible(
            timeout=15_000
        )


@pytest.mark.parametrize("width", [1100, 320])
def test_axe_finds_nothing_on_the_example_exam(browser, example, tmp_path, width):
    command(
        "calibrate",
        example / "responses.csv",
        "--items",
        example / "items.csv",
        "--cut-score",
        60,
        "--subscores",
        "none",
        "--out",
        tmp_path / "a",
    )
    command("design", tmp_path / "a/bank.json", "--min-testlets", 1, "--out", tmp_path / "p")
    links = exam.create(
        tmp_path / "p/plan.json",
        example / "questions.csv",
        example / "candidates.csv",
        tmp_path / "exam.db",
        tmp_path / "l.csv",
        time_limit=60,
    )
    with serving(tmp_path / "exam.db") as address:
        page, problems = browser.new_page(viewport={"width": width, "height": 700}), []
        page.on("console", lambda message: problems.append(message.text))
        page.goto(address + links["path"][0])
        for button, heading in (
            ("Start", "Part 1"),
            ("Review and submit", "Submit part 1?"),
            ("Submit part 1", "You did not pass"),
        ):
            accessible(page)
            page.get_by_role("button", name=button).click()
            expect(page.locator("h1")).to_have_text(heading)
        accessible(page)
        assert not [text for text in problems if "Content Security" in text and "exam.css" not in text]
        page.goto(address + "/e/unknown")
        accessible(page)
