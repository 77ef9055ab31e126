"""`recall`, with the real word vectors."""

import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import neonsoul
from neonsoul.core.text import count_tokens


@pytest.fixture
def noted(space):
    space.note(1, "The staging certificate expires in June.", "Lunch was late again today.")
    space.note(2, "Ana took her puppy to the veterinarian.")
    space.note(3, "数据库迁移前必须先做备份。")
    space.says(40, "Which port does the metrics exporter use?")
    return space


def found(space, query, **options):
    return [f"{result.file}:{result.line}" for result in neonsoul.recall(query, space.root, **options).results]


def test_recall_cites_notes_and_transcripts_by_word_by_meaning_and_in_chinese(noted):
    assert noted.run("recall", "certificates").stdout.startswith("memory/2026-03-01.md:1  2026-03-01\n    The staging")
    assert found(noted, "exporter")[0] == "sessions/day40.jsonl:3"
    assert found(noted, "dog vet")[0] == "memory/2026-03-02.md:1"
    assert found(noted, "怎么备份？")[0] == found(noted, "库")[0] == "memory/2026-03-03.md:1"
    assert found(noted, "what happened on 2026-03-03")[0].startswith("memory/2026-03-0")
    assert not noted.soul.exists()


@pytest.mark.slow
@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.text("\"'*^:()-+{}%;\\\0 ") | st.text(), st.sampled_from(["AND", "NEAR(", "NOT", "words:", ""]))
def test_any_punctuation_is_only_text(noted, marks, operator):
    assert "memory/2026-03-01.md:1" in found(noted, f"{marks[:20]} {operator} staging certificate {marks[:20]}")


def test_the_budget_holds_in_real_tokens(noted):
    noted.note(4, *(f"Deploy {n} of api-gateway (sha 9f{n}ab3) 部署 failed: see /var/log/x{n}.log" for n in range(40)))
    for budget in (1, 60, 400):
        results = neonsoul.recall("deploy", noted.root, limit=50, budget=budget).results
        assert sum(count_tokens(f"{r.file}:{r.line} {r.text}") for r in results) <= budget
        assert bool(results) == (budget > 1)


def test_the_index_follows_the_files_and_reads_only_what_changed(noted):
    found(noted, "certificate")
    noted.write("memory/2026-03-01.md", "# Later\n\n- The certificate was renewed early.\n")
    (noted.root / "memory/2026-03-02.md").unlink()
    noted.says(40, "The exporter moved to another port.")
    steps = []
    assert found(noted, "certificate", progress=lambda *step: steps.append(step)) == ["memory/2026-03-01.md:3"]
    assert steps[-1] == ("Indexing", 2, 2)
    assert found(noted, "veterinarian") == []
    incremental = found(noted, "exporter port")
    assert {"sessions/day40.jsonl:3", "sessions/day40.jsonl:6"} <= set(incremental)
    assert set(found(noted, "exporter port", reindex=True)) == set(incremental)


def test_of_two_equal_matches_the_newer_is_first(space):
    space.write("memory/2025-01-01.md", "- The office printer is called Alba.")
    space.write("memory/2026-06-01.md", "- The office printer is called Alba!  ")
    assert found(space, "printer") == ["memory/2026-06-01.md:1"]


def test_a_secret_is_neither_indexed_nor_shown(space):
    space.note(1, f"The deploy token is ghp_{'a1B2c3' * 6} for now.")
    assert "[redacted]" in space.run("recall", "deploy token").stdout
    assert not any(b"a1B2c3" in data for path, data in space.files().items() if ".neon-soul" in path.parts)


@pytest.mark.slow
def test_a_damaged_index_is_replaced(noted):
    found(noted, "certificate")
    noted.write(".neon-soul/cache/recall/index.sqlite", b"nonsense" * 999)
    assert "was damaged" in noted.fails("recall", "certificate")
    assert found(noted, "certificate")


@pytest.mark.slow
def test_recall_does_not_import_torch(noted):
    script = "import sys, neonsoul.cli; assert neonsoul.recall('lunch', sys.argv[1]).results; print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", script, noted.root], capture_output=True, text=True, check=True)
    assert not {"torch", "litellm"} & set(modules.stdout.split())


def test_a_chinese_question_is_matched_by_its_subject(space):
    space.write(
        "memory/2026-03-01.md", "## 改了什么\n\n- 用户页面增加了统计卡片\n- 标签页面支持批量删除\n- 审核页面可以筛选\n"
    )
    space.note(2, "周二部署失败，原因是证书已经过期。")
    assert [found["file"] for found in space.json("recall", "为什么部署失败？")["results"]] == ["memory/2026-03-02.md"]


FORMS = {
    "Маме нужно позвонить в субботу.": ["мама", "маму", "суббота"],
    "다음 회의는 화요일 오전에 열린다.": ["회의", "회의를", "화요일에"],
    "고양이가 집에서 Redis를 지켜본다.": ["고양이", "집", "집은", "redis"],
    "Die Verträge liegen bei den Büchern.": ["Vertrag", "Buch"],
    "Las canciones están en el desván.": ["canción", "desvan"],
    "Les chevaux sont dans le pré.": ["cheval"],
    "Ho spedito le fatture ieri.": ["fattura"],
    "Kitapları yarın İzmir için ayır.": ["kitap", "izmir"],
    "Ο λογαριασμός πληρώθηκε χθες το πρωί.": ["λογαριασμοί"],
    "किताबें मेज़ पर रखी हैं।": ["किताब"],
    "The batteries in her café were dying.": ["battery", "cafes", "die"],
}


def test_another_form_of_a_word_finds_it(noted):
    for number, text in enumerate(FORMS):
        noted.write(f"memory/{number}.md", text)
    noted.write("memory/other.md", "회사 주차장은 주말에 닫는다.\n\nМамонт стоит в большом музее.")
    for number, queries in enumerate(FORMS.values()):
        for query in queries:
            assert f"memory/{number}.md:1" in found(noted, query)[: 2 if query == "die" else 1], query


def test_a_line_with_no_sign_of_its_language_has_its_files(noted):
    noted.write("memory/a.md", "Das ist die Liste für heute.\n\n- Alte Verträge endlich archivieren")
    assert found(noted, "Vertrag")[0] == "memory/a.md:3"


@pytest.mark.parametrize(
    ("name", "start", "query"),
    [
        ("a.md", "---\ntags: [home, plumbing]\n---\n", "plumbing"),
        ("a.md", "---\ntags: home/plumbing\n---\n", "#plumbing"),
        ("a.md", "---\naliases:\n  - Big Bertha\n---\n", "bertha"),
        ("a.md", "---\ntitle: Winterfest\n---\n", "winterfest"),
        ("a.md", "#home #plumbing\n\n", "plumbing"),
        ("2026-03-09-cellar_boilers.md", "", "boiler"),
        ("heating/a.md", "", "heating"),
        ("ticket-4821.md", "", "ticket-4821.md"),
        ("锅炉维修.md", "", "锅炉"),
    ],
)
def test_a_note_is_found_by_its_tags_aliases_and_name(noted, name, start, query):
    noted.write(f"memory/{name}", f"{start}The valve sticks when it is cold.")
    assert neonsoul.recall(query, noted.root).results[0].text == "The valve sticks when it is cold."


@pytest.mark.parametrize(
    ("written", "shown", "end_line"),
    [
        ("- Drain it first.\n- Wait\n  - ten minutes", "Drain it first.\nWait\nten minutes", 4),
        ("\n```sh\nsystemctl restart gw\nsleep 5\n```", "systemctl restart gw\nsleep 5", 5),
        ("\nPull the plug and count to ten.", "Pull the plug and count to ten.", 3),
        ("\n| Step | Who |\n|---|---|\n| Drain | Ana |\n| Stop | Bo |", "Drain | Ana\nStop | Bo", 6),
    ],
)
@pytest.mark.parametrize("stub", ["To restart the gateway:", "**Gateway:**"])
def test_a_line_that_ends_in_a_colon_comes_with_what_follows(noted, stub, written, shown, end_line):
    noted.write("memory/a.md", f"{stub}\n{written}\n\nThe plants need water on Fridays.")
    first, *others = neonsoul.recall("gateway", noted.root).results
    assert (" ".join(first.text.split()), first.line, first.end_line) == (
        " ".join(f"{stub} {shown}".split()),
        1,
        end_line,
    )
    assert all(other.text not in first.text for other in others)


def test_a_long_list_is_cut_to_fit(space):
    space.write("memory/a.md", "Pack for the trip:\n" + "".join(f"- Item number {n} of the kit\n" for n in range(90)))
    for budget, most in ((2000, 30), (40, 3)):
        lines = neonsoul.recall("trip", space.root, budget=budget).results[0].text.split("\n")
        assert (lines[1], lines[-1], len(lines) <= most) == ("Item number 0 of the kit", "…", True)


def test_a_turn_that_ends_a_line_in_a_colon_comes_with_the_rest(space):
    space.says(40, "These are the gateway rules:\n\n- Drain it first.\n- Never on Fridays.")
    first = neonsoul.recall("gateway", space.root).results[0]
    assert first.text == "These are the gateway rules:\nDrain it first.\nNever on Fridays."


def test_an_item_comes_with_its_headings_and_the_line_that_introduces_it(space):
    space.write("memory/a.md", "# 2026-03-01\n\n## Ilse\n\nShe must never eat:\n- walnuts\n- shellfish\n")
    printed = space.run("recall", "shellfish", "--limit", 1).stdout
    assert printed == "memory/a.md:7  2026-03-01  Ilse > She must never eat:\n    shellfish\n"


@pytest.mark.slow
def test_a_forgotten_thing_is_in_no_surroundings(space):
    note = "---\ntags: [diabetes]\n---\n## Diabetes\n\nTopics for Monday:\n- diabetes\n- the garden fence\n\n"
    space.write("memory/a.md", f"{note}Because of her diabetes she buys:\n- oat biscuits from Leeds\n")
    assert "diabetes" in space.run("recall", "Monday topics").stdout
    space.run("ledger forget", "diabetes")
    printed = space.run("recall", "Monday topics biscuits").stdout
    assert ("garden fence" in printed, "biscuits" in printed, "diabet" in printed.lower()) == (True, True, False)
    assert not any(b"diabet" in data.lower() for path, data in space.files().items() if path.name.startswith("index."))


def test_an_index_of_the_first_version_is_built_again(noted):
    found(noted, "certificate")
    with closing(sqlite3.connect(noted.root / ".neon-soul/cache/recall/index.sqlite")) as old:
        old.executescript("""
            ALTER TABLE passages DROP COLUMN below;
            UPDATE meta SET value = substr(value, 3) WHERE name = 'rules';
            PRAGMA user_version = 1
        """)
    assert found(noted, "certificates")[0] == "memory/2026-03-01.md:1"


def test_a_label_that_was_left_empty_introduces_nothing(space):
    space.write("memory/a.md", "- **Nickname:**\n- **City:** Porto, by the river\n")
    assert [one.text for one in neonsoul.recall("nickname city", space.root).results] == [
        "**City:** Porto, by the river"
    ]
