"""report as Markdown and as a graph."""

import re

import networkx as nx
import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from neonsoul.core.markup import escape, inert, unescape
from neonsoul.core.state import alias_of
from neonsoul.core.text import one_line
from tests.conftest import BACKUP, BRIEF, FULL

PIECES = [*"`\\*_[]()<>|~$!#@&:/ a1", "``", "http://x.test", "www.x.test", "<img src=x>", "&#64;ana", "中", "\n"]


def section(report, title):
    return report.partition(f"{title}\n")[2].partition("\n### ")[0]


@given(st.lists(st.sampled_from(PIECES), max_size=25).map("".join))
def test_quoted_text_is_shown_as_it_is_and_does_nothing(text):
    (inline,) = MarkdownIt("commonmark").enable("strikethrough").parseInline(f"“{inert(text)}”")
    assert {token.type for token in inline.children} <= {"text", "code_inline"}
    assert "".join(token.content for token in inline.children) == f"“{one_line(text)}”"
    assert not any(re.search(r"@|#\d|://|www\.", token.content) for token in inline.children if token.type == "text")
    assert unescape(escape(text)) == one_line(text)


def test_each_kind_of_change_is_reported_with_its_lines(space):
    space.earn_brief()
    space.earn_backup()
    space.synthesize()
    base = space.commit()
    space.git("remote", "add", "origin", "https://ana:hunter22@gitlab.example.org/team/pip.git")
    space.write("memory/2026-03-11 a&b.md", "Being brief with @everyone\nsaved issue #12 and the day.\n")
    space.write("memory/2026-03-06.md", "")
    space.echo_detail()
    space.synthesize()
    space.run("review", "--reword", space.axioms()[BRIEF]["id"], "I am sparing with words")
    assert "/blob/" not in section(space.run("report", "--base", "HEAD").stdout, "Strengthened")  # not committed yet
    head = space.commit()
    report, site = space.run("report", "--base", base).stdout, "https://gitlab.example.org/team/pip/-/blob"
    assert f"{site}/{head}/memory/2026-03-11%20a%26b.md?plain=1#L1-2)" in section(report, "Strengthened")
    assert "with `@everyone` saved issue `#12` and" in report
    assert f"{BACKUP} · 3 → 2 occasions\n  - It has come up on fewer than 3 occasions." in section(report, "Removed")
    assert f"Lost: [`memory/2026-03-06.md:1`]({site}/{base}/memory/2026-03-06.md?plain=1#L1)" in report
    assert f"Was: {BRIEF}" in section(report, "Reworded")
    assert f"{FULL} · 3 occasions\n  - Only the agent has said it." in section(report, "Newly blocked")
    assert "**reword**" in section(report, "The owner's decisions")
    assert "hunter22" not in report
    assert "Labels that changed" not in report
    found = space.json("report", "--base", base)
    assert f"tokens ({found['soul_tokens'] - found['soul_tokens_before']:+})" in report


def test_a_label_that_changed_on_an_unchanged_line_is_highlighted(space):
    space.echo_detail()
    space.earn_brief()
    space.note(12, "Ana said to stop being brief.")
    space.synthesize()
    space.commit()
    lines = (space.root / ".neon-soul/soul.json").read_text().split("\n")
    lines = [x.replace('"self"', '"external"') if "never hurts" in x else x for x in lines if "stop being" not in x]
    space.write(".neon-soul/soul.json", "\n".join(lines).replace(",\n ]", "\n ]"))
    space.synthesize("--force")
    assert space.json("verify")["ok"]  # a recount can't tell
    found = {r["file"]: (r["before"], r["after"]) for r in space.json("report", "--base", "HEAD")["relabelled"]}
    assert found["memory/2026-03-09.md"] == ("self", "external")
    assert found["memory/2026-03-12.md"][1] == "no signal"
    assert "self → external" in space.run("report", "--base", "HEAD").stdout


def test_what_happened_on_the_base_since_is_not_put_down_to_the_branch(souled):
    souled.commit()
    souled.git("branch", "mine")
    souled.earn_backup()
    souled.synthesize()
    souled.commit()
    souled.git("switch", "mine")
    assert "No statement changed." in souled.run("report", "--base", "main").stdout


def test_a_base_that_is_no_commit_is_refused(souled):
    souled.commit()
    assert "knows no commit" in souled.fails("report", "--base=--output=x")


@pytest.mark.slow
def test_a_huge_change_still_fits_a_comment(space):
    for day in range(1, 9):
        space.note(
            day,
            *(
                f"{'Ana ' * (day == 1)}habit{a}{b} "
                + " ".join(f"{a}{b}{'pqrstuvwx'[day]}{c * 9}" for c in "abcdefghijklmnopqrstuvwxyz")
                for a in "abcde"
                for b in "abcdefghij"
            ),
        )
    space.synthesize()
    report = space.run("report").stdout
    assert len(report.encode()) <= 65_536
    assert report.count("- `ax_") == 25
    assert "more, which `neon-soul report --json` lists" in report
    assert space.run("report", "--format", "mermaid").stdout.count("-->") <= 500


@pytest.mark.parametrize("form", ["markdown", "html", "mermaid", "graphml"])
def test_no_report_quotes_a_private_source(space, form):
    space.git("init")
    space.write(".gitignore", "/memory/2026-03-01.md\n")
    space.earn_brief()
    space.synthesize()
    report = space.run("report", "--format", form).stdout + space.run("report", "--json").stdout
    assert alias_of("memory/2026-03-01.md") in report
    assert "2026-03-01.md" not in report
    assert "got read" not in report
    assert "Disk usage" not in report


def test_the_graph_is_exported_whole(souled, tmp_path):
    souled.run("review", "--reword", souled.axioms()[BRIEF]["id"], 'I say "<b>less</b>"] --> x')
    (axiom,) = souled.audit()["axioms"]
    souled.run("report", "--format", "graphml", "--output", tmp_path / "soul.graphml")
    graph = nx.read_graphml(tmp_path / "soul.graphml")
    assert graph.nodes[axiom["id"]]["text"] == axiom["text"]
    assert nx.shortest_path(graph, "memory/2026-03-01.md:2", axiom["id"])[1:3] == [
        axiom["evidence"][0]["signal"],
        axiom["principle"],
    ]
    chart = souled.run("report", "--format", "mermaid").stdout
    assert (chart.count("-->"), chart.count("<")) == (3, 0)


def test_a_line_that_backs_two_statements_is_drawn_once_with_an_edge_to_each(space):
    space.note(1, "Ana's rule: Quote prices with tax. | Order paper on Mondays.")
    space.synthesize()
    chart = space.run("report", "--format", "mermaid").stdout
    assert re.findall(r"(\w+) -->\|external\| (\w+)", chart) == [("l0", "p0"), ("l0", "p1")]
    assert space.run("report", "--format", "html").stdout.count('class="edge external"') == 2


def test_a_report_is_never_written_over_another_file_of_the_workspace(souled):
    assert "is no report" in souled.fails("report", "--output", souled.soul)
