"""The HTML report, in Chromium."""

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.conftest import BACKUP, BRIEF, FULL, program
from tests.support.listener import HABIT, MATHS

pytestmark = pytest.mark.slow
HOSTILE = "A brief <img src=x onerror=alert(1)> note </script> reads best."


@pytest.fixture(scope="module")
def browser():
    flags = ["--disable-quic", "--disable-background-networking", "--disable-component-update", "--disable-sync"]
    with sync_playwright() as driver:
        yield driver.chromium.launch(
            executable_path=program("chromium", "chromium-browser", "google-chrome"), args=flags
        )


@pytest.fixture
def opened(space, browser, tmp_path):
    space.earn_brief()
    space.earn_backup()
    space.echo_detail()
    space.note(11, HOSTILE)
    space.synthesize()
    space.run("report", "--format", "html", "--output", path := tmp_path / "soul.html")
    trouble = []

    def open_page(**context):
        page = browser.new_page(**context)
        page.on("console", lambda message: trouble.append(message.text))
        page.on("pageerror", trouble.append)
        page.on("dialog", trouble.append)
        page.on("request", lambda request: request.url == path.as_uri() or trouble.append(request.url))
        page.goto(path.as_uri())
        return page

    yield open_page
    assert trouble == []


def test_a_sentence_shows_its_principle_and_its_highlighted_lines(opened):
    page = opened()
    expect(page.locator("article:visible")).to_have_count(0)
    page.locator("#soul").get_by_text(BRIEF).click()
    panel = page.locator("article:visible")
    expect(panel).to_contain_text("pri_")
    expect(panel).to_contain_text("Disk usage is at forty percent.")
    assert panel.locator("mark").all_inner_texts()[::3] == ["A brief answer got read at once.", HOSTILE]
    expect(page.locator(".edge.on")).to_have_count(4)
    expect(page.locator("#time .row .mark")).to_have_count(10)
    expect(page.locator("#coverage")).to_contain_text("character-traits 1 in the soul, 1 blocked")
    expect(page.locator(".held")).to_contain_text("lacks: two kinds of source")
    page.locator(f'#graph a[aria-label="{FULL}"]').click()
    expect(panel).to_contain_text("It needs a person's feedback")


def test_it_works_by_keyboard(opened):
    page = opened()
    for _ in range(20):
        page.keyboard.press("Tab")
        if BACKUP in page.evaluate("document.activeElement.textContent"):
            break
    page.keyboard.press("Enter")
    expect(page.locator("article:visible")).to_be_focused()
    expect(page.locator("article:visible h3")).to_have_text(BACKUP)
    page.keyboard.press("Escape")
    expect(page.locator("article:visible")).to_have_count(0)
    expect(page.locator("#soul a", has_text=BACKUP)).to_be_focused()


def test_it_follows_dark_mode(opened):
    assert opened(color_scheme="dark").evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(20, 21, 26)"


def test_it_works_on_a_phone(opened):
    page = opened(viewport={"width": 360, "height": 700}, is_mobile=True, has_touch=True)
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    page.locator("#soul").get_by_text(BRIEF).tap()
    expect(page.locator("article:visible mark").first).to_be_in_viewport()
    page.get_by_role("button", name="Close").tap()
    expect(page.locator("aside")).to_be_hidden()


def test_without_scripts_all_the_evidence_is_shown(opened):
    assert opened(java_script_enabled=False).locator("article:visible").count() == 3


def test_it_plots_the_traits_as_numbers_only(space, browser, tmp_path):
    space.earn_brief()
    space.synthesize()
    space.says(1, HABIT)
    space.says(30, MATHS)
    space.update("graph")
    space.run("report", "--format", "html", "--output", path := tmp_path / "soul.html")
    page = browser.new_page()
    page.goto(path.as_uri())
    heights = page.locator("#traits path").evaluate_all("paths => paths.map(path => path.getBBox().height > 0)")
    assert heights == [True] * 4 + [False] * 2
    expect(page.locator("#traits")).to_contain_text("2026-01-30")
    assert "fractions" not in page.content()
