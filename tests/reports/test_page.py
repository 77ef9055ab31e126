"""The HTML report, in Chromium."""

import re

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.conftest import BACKUP, BRIEF, FULL, program
from tests.support.listener import HABIT, MATHS

pytestmark = pytest.mark.slow
PHONE = {"viewport": {"width": 360, "height": 700}, "is_mobile": True, "has_touch": True}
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
        page.on(
            "request", lambda request: request.url.partition("#")[0] == path.as_uri() or trouble.append(request.url)
        )
        page.goto(path.as_uri())
        return page

    yield open_page
    assert trouble == []


def test_a_sentence_shows_its_principle_and_its_highlighted_lines(opened):
    page = opened()
    expect(page.locator("article:visible")).to_have_count(0)
    page.locator("#soul").get_by_text(BRIEF).click()
    panel = page.locator("article:visible")
    expect(panel).to_contain_text("Axiom · 4 occasions")
    assert panel.locator(".who").all_inner_texts()[1:3] == ["the agent itself", "a person, or a finding"]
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


@pytest.mark.parametrize("device", [{}, PHONE])
@pytest.mark.parametrize("key", ["Tab", "Shift+Tab"])
def test_tab_stays_in_the_open_panel(opened, device, key):
    page = opened(**device)
    page.locator("#soul").get_by_text(BRIEF).click()
    reached = set()
    for _ in range(6):
        page.keyboard.press(key)
        reached.add(page.locator("aside :focus").inner_text(timeout=2000))
    assert reached == {"Close", "Key"}


@pytest.mark.parametrize("device", [{}, PHONE])
def test_back_closes_the_panel_and_close_leaves_no_step_in_the_history(opened, device):
    page = opened(**device)
    address, panel = page.url, page.locator("article:visible")
    page.locator("#soul").get_by_text(BRIEF).click()
    page.go_back()
    expect(panel).to_have_count(0)
    assert page.url == address
    page.go_forward()
    expect(panel).to_contain_text(BRIEF)
    page.get_by_role("button", name="Close").click()
    expect(page).to_have_url(address)
    page.keyboard.press("Escape")
    expect(page.locator("#soul a", has_text=BRIEF)).to_be_focused()
    page.go_back()
    assert page.url == "about:blank"


def test_closing_keeps_the_readers_place_however_many_sentences_were_opened(opened):
    page = opened(viewport={"width": 1200, "height": 500})
    page.locator("nav").get_by_text("Soul").click()
    page.locator("#soul").get_by_text(BRIEF).click()
    page.locator("#time").get_by_text(BACKUP).click()
    place = page.evaluate("scrollY")
    page.keyboard.press("Escape")
    expect(page).to_have_url(re.compile("#soul$"))
    assert page.evaluate("new Promise(done => requestAnimationFrame(() => done(scrollY)))") == place


def test_a_link_to_a_panel_opens_it_and_close_stays_on_the_page(opened):
    page = opened()
    address = page.url
    linked = address + page.locator("#soul a", has_text=BRIEF).get_attribute("href")
    page.goto("about:blank")
    page.goto(linked)
    expect(page.locator("article:visible h3")).to_have_text(BRIEF)
    page.get_by_role("button", name="Close").click()
    expect(page).to_have_url(address)


def test_the_timeline_opens_a_month_and_leads_to_the_lines(opened):
    page = opened()
    page.locator("#drift").get_by_text("2 entered, 1 held back").click()
    page.locator("#drift").get_by_role("link", name=BACKUP).click()
    expect(page.locator("article:visible h3")).to_have_text(BACKUP)


def test_it_follows_dark_mode(opened):
    assert opened(color_scheme="dark").evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(20, 21, 26)"


def test_it_works_on_a_phone(opened):
    page = opened(**PHONE)
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    page.locator("#soul").get_by_text(BRIEF).tap()
    expect(page.locator("article:visible mark").first).to_be_in_viewport()
    close, text = page.get_by_role("button", name="Close"), page.locator("#panels")
    text.evaluate("panels => panels.scrollBy(0, 100)")
    assert close.bounding_box()["y"] + close.bounding_box()["height"] <= text.bounding_box()["y"]
    close.tap()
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
