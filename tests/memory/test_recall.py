"""`recall`, with the real word vectors."""

import subprocess
import sys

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
