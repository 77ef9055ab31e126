"""What the comment and the page say, and that they say the same."""

import html
import json
import re
from collections import Counter

import pytest
from markdown_it import MarkdownIt

import neonsoul
from neonsoul.reports.outline import KEY
from tests.conftest import BACKUP, BRIEF, FULL

TAX, PAPER = "Quote prices with tax.", "Order paper on Mondays."


def text_of(markup):
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", markup)).split())


def page_of(space, *args):
    return space.run("report", "--format", "html", *args).stdout


def part(page, name):
    return re.search(rf'(?s)<(section|article) id="{name}".*?</\1>', page)[0]


def panel(space, name):
    return text_of(part(page_of(space), f"p-{name.partition('_')[2]}"))


@pytest.fixture
def changed(space):
    """A branch with every kind of thing that a comparison can hold."""
    space.write("SOUL.md", "I am Pip.\n")
    space.write("USER.md", f"- Ana's rule: {PAPER}\n")
    space.earn_brief()
    space.earn_backup()
    space.note(13, "One habitual walk.", f"Ana's rule: {TAX}")
    space.synthesize()
    space.commit()
    space.git("remote", "add", "origin", "https://forge.example.org/ana/pip.git")
    space.git("switch", "-c", "work")
    space.edit("SOUL.md", "I am Pip.", "I am Pippa.")
    space.write("memory/2026-03-06.md", "")
    space.write(
        "memory/2026-03-02.md", "---\nprovenance: curated\n---\n- Cut the summary down, since brief is kinder.\n"
    )
    space.echo_detail()
    space.note(10, "Ana relies on that detail.")
    space.note(11, "I wonder if <b>brief</b> & @all is best.")
    space.note(14, "Ana's guess: Water the plants daily.")
    space.synthesize()
    space.run("review", "--reword", space.instructions()[TAX]["id"], "Always add the tax")
    space.commit()
    space.edit("memory/2026-03-11.md", "is best", "was any good")
    return space


@pytest.mark.parametrize("start", [("--base", "main"), ("--since", "2026-03-04")])
def test_neither_format_leaves_out_what_the_other_shows(changed, start):
    comment, _, key = MarkdownIt().render(changed.run("report", *start).stdout).partition("<h3>Key</h3>")
    page = page_of(changed, *start)
    shown = re.sub(r"<summary>\d+ more lines?</summary>", "", part(page, "changes"))

    def said(markup):
        after_title = markup.partition("</h2>")[2]
        return Counter(re.findall(r"[\w→]+", text_of(after_title)) + re.findall(r'href="(http.*?)"', after_title))

    assert said(shown) == said(comment)
    assert any(word.startswith("https://forge.example.org/ana/pip/blob/") for word in said(shown))
    assert all(text_of(term).replace(" : ", " ") in text_of(part(page, "key")) for term in key.split("<li>"))


def test_the_page_has_all_that_the_comparison_holds(changed):
    found, shown = (
        changed.json("report", "--base", "main"),
        text_of(part(page_of(changed, "--base", "main"), "changes")),
    )
    changes = found["changes"]
    assert {c["kind"] for c in changes} >= {"added", "removed", "reworded", "strengthened", "newly-blocked"}
    expected = {
        "changes": [c[field] for c in changes for field in ("id", "text", "was", "why", "command") if c[field]],
        "lines": [line["quote"] for c in changes for line in c["gained"] + c["lost"]],
        "decisions": [decision["text"] for decision in found["decisions"]],
        "relabelled": [f"{item['before']} → {item['after']}" for item in found["relabelled"]],
        "tensions": [tension["description"] for tension in found["new_tensions"]],
        "notes": found["notes"],
        "stale": [f"{line['file']}:{line['line']} · stale" for line in found["stale"]],
    }
    assert [name for name, texts in expected.items() if not texts] == []
    assert [text for texts in expected.values() for text in texts if text not in shown] == []


def test_a_statement_that_enters_on_the_same_lines_says_why(space):
    space.note(1, f"Ana permits: {TAX}")
    space.synthesize()
    space.commit()
    space.run("review", "--confirm", space.held()[TAX]["id"])
    shown = text_of(part(page_of(space, "--base", "HEAD"), "changes"))
    assert "The owner put it in, in a review. Until then it was held back: “It lets the agent do more" in shown


def test_a_hand_written_change_to_a_further_file_is_pointed_out(souled):
    souled.write("AGENTS.md", "Use tabs.\n")
    souled.synthesize("--also", "AGENTS.md")
    souled.commit()
    assert souled.json("report", "--base", "HEAD")["notes"] == []
    souled.edit("AGENTS.md", "tabs", "spaces")
    assert "The hand-written part of AGENTS.md changed." in page_of(souled, "--base", "HEAD")


def test_each_citation_says_who_spoke_in_words_that_the_key_explains(space):
    space.write("USER.md", "- Ana's rule: Greet by first name.\n")
    space.earn_brief()
    space.note(4, "The handbook wants it brief.", f"Ana's rule: {TAX}", "Ana's guess: Water the plants daily.")
    space.says(70, f"My rule: {PAPER}", "That was nice and brief, thanks.")
    space.synthesize()
    space.run("review", "--add", "Sign as Pip")
    page = page_of(space)
    speakers = {html.unescape(who) for who in re.findall(r'class="who">(.*?)<', page)}
    assert speakers == set(KEY) - {"instruction", "axiom", "occasion"}
    assert "the owner, in a conversation · 2026-03-11" in panel(space, space.instructions()[PAPER]["id"])
    assert "N =" not in page


@pytest.mark.parametrize(
    ("notes", "reason", "command"),
    [
        ([], "No memory was found", "neon-soul init"),
        (["The printer has new toner."], "No instruction and no lasting value", "neon-soul review --add"),
        ([f"Ana's guess: {TAX}"], "waits for the owner's review", "neon-soul review`"),
        ([f"Ana's rule: {TAX}", f"Ana drops: {TAX}"], "The owner has withdrawn", "neon-soul review --add"),
    ],
)
def test_an_empty_soul_gives_its_reason_and_the_next_step(space, notes, reason, command):
    for day, line in enumerate(notes, 1):
        space.note(day, line)
    space.synthesize()
    comment, shown = space.run("report").stdout, text_of(part(page_of(space), "changes"))
    assert [reason in comment, command in comment, reason in shown, command.strip("`") in shown] == [True] * 4


@pytest.mark.parametrize("lines", [2, 3])
def test_a_rejected_principle_says_so_and_its_command_brings_it_in(space, lines):
    for day, line in enumerate(["Every detail went in.", "Left no detail out.", "More detail helps."][:lines], 1):
        space.note(day, line)
    space.synthesize()
    name = space.held()[FULL]["id"]
    space.run("review", "--reject", name)
    shown = panel(space, name)
    assert "The owner rejected it in a review." in shown
    assert "✗ contested" in shown
    assert "not contested" not in shown
    assert "2026-03-01" in part(page_of(space), "time")
    space.run(*re.search(r"neon-soul (review) (--confirm) (\w+)", shown).groups())
    assert FULL in space.soul.read_text()


def test_a_line_that_was_edited_deleted_or_moved_is_marked_stale(souled):
    souled.earn_backup()
    souled.synthesize()
    souled.edit("memory/2026-03-01.md", "at once", "never")
    (souled.root / "memory/2026-03-02.md").unlink()
    souled.edit("memory/2026-03-03.md", "- Ana", "- The kettle broke down today.\n- Ana")
    souled.note(4, "The kettle works once more.")
    stale = {(line["file"][-5:-3], line["how"]) for line in souled.json("report")["stale"]}
    assert stale == {("01", "changed"), ("02", "changed"), ("03", "moved")}
    assert panel(souled, souled.axioms()[BRIEF]["id"]).count("stale: the line") == 3
    assert "stale" not in panel(souled, souled.axioms()[BACKUP]["id"])
    assert "**stale: the line was edited or deleted** · “A brief answer" in souled.run("report").stdout


def test_a_forgotten_beliefs_line_is_not_shown_beside_a_citation(space):
    space.earn_brief()
    space.note(1, "Every detail went into the report.")
    space.note(2, "Left no detail out of the minutes.")
    space.synthesize()
    assert "Every detail went" in panel(space, space.axioms()[BRIEF]["id"])
    space.run("forget", space.held()[FULL]["id"])
    page = page_of(space)
    assert "Disk usage" in page
    assert "detail" not in text_of(part(page, "soul") + page.partition("<aside")[2].partition("<script")[0])
    assert FULL not in page + space.run("report").stdout + space.run("report", "--since", "2026-01").stdout


def test_a_flag_that_would_do_nothing_is_an_error(souled, tmp_path):
    souled.run("report", "--format", "html", "--json", "-o", tmp_path / "x.html", code=2)
    assert not (tmp_path / "x.html").exists()
    assert "no memories of 'nobody'" in souled.fails("report", "--format", "html", "--user", "nobody")
    assert "--user does nothing in markdown" in souled.fails("report", "--user", "ana")
    assert "--since does nothing in mermaid" in souled.fails("report", "--format", "mermaid", "--since", "2026-01")
    assert "is not a folder" in souled.fails("report", "-o", tmp_path / "none/x.md")
    with pytest.raises(neonsoul.WorkspaceError, match="no format"):
        neonsoul.report(souled.root, format="pdf")


def test_json_goes_to_the_named_file_again_and_again(souled):
    for _ in range(2):
        souled.run("report", "--json", "-o", souled.root / "report.json")
    assert json.loads((souled.root / "report.json").read_text()) == souled.json("report")
