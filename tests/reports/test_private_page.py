"""report --private: the one report that quotes private sources."""

import stat

import pytest

from tests.conftest import BRIEF
from tests.reports.test_contents import page_of, part, text_of

SECRET, PRIVATE_RULE = "A brief answer got read at once.", "Never name the clinic."


@pytest.fixture
def diary(space):
    space.write(".gitignore", "/memory/2026-03-01.md\n/mine.html\n")
    space.earn_brief()
    space.note(1, f"Ana's rule: {PRIVATE_RULE}")
    space.synthesize()
    return space


def private_page(space, path, *args):
    space.run("report", "--format", "html", "--private", "-o", path, *args)
    return path.read_text()


def refusal(space, path):
    return space.fails("report", "--format", "html", "--private", "-o", path)


def test_by_default_the_page_says_how_to_see_private_lines_and_shows_none(diary):
    diary.edit("memory/2026-03-01.md", "at once", "at last")
    since = ("--since", "2026-01")
    page = page_of(diary)
    everything = page + page_of(diary, *since) + diary.run("report", *since).stdout + str(diary.json("report", *since))
    assert [word for word in ("got read", "clinic", "Disk usage", "2026-03-01.md") if word in everything] == []
    assert "neon-soul report --format html --private -o" in page
    assert "stale: the line was edited" in part(page, f"p-{diary.axioms()[BRIEF]['id'][3:]}")


def test_the_owners_page_quotes_them_says_so_and_is_closed_to_others(diary, tmp_path):
    (path := tmp_path / "mine.html").write_text("An earlier page, which anyone could read.")
    page = private_page(diary, path)
    assert all(words in page for words in (SECRET, PRIVATE_RULE, "Disk usage", "memory/2026-03-01.md:2"))
    assert "This page is private." in page
    assert stat.S_IMODE(path.stat().st_mode) == 0o600


def test_private_words_are_no_change_since_a_commit_that_lacks_them(diary, tmp_path):
    diary.write(".gitignore", "/memory/2026-03-01.md\n/SOUL.md\n")
    diary.synthesize()
    diary.commit()
    changes = text_of(part(private_page(diary, tmp_path / "mine.html", "--base", "HEAD"), "changes"))
    assert changes.endswith("No statement changed.")


def test_what_was_excluded_or_purged_stays_out_of_it(diary, tmp_path):
    diary.run("forget", diary.held()[PRIVATE_RULE]["id"], "--purge", "--as", "A matter of health")
    assert "clinic" not in private_page(diary, tmp_path / "mine.html")
    diary.write(".neon-soul/settings.toml", 'exclude = ["memory/2026-03-01.md"]\n')
    assert SECRET not in private_page(diary, tmp_path / "mine.html")


@pytest.mark.parametrize("in_git", [False, True])
def test_it_is_refused_where_git_would_take_it(diary, tmp_path, in_git):
    if in_git:
        diary.commit()
    (tmp_path / "link.html").symlink_to(diary.root / "soul.html")
    diary.git("init", tmp_path / "other")
    for path in (diary.root / "soul.html", tmp_path / "link.html", tmp_path / "other/soul.html"):
        assert "git would take" in refusal(diary, path)
        assert not path.exists()
    assert SECRET in private_page(diary, diary.root / "mine.html")


def test_it_is_refused_for_an_ignored_file_that_git_tracks(diary):
    diary.run("report", "--format", "html", "-o", diary.root / "mine.html")
    diary.commit()
    diary.git("add", "--force", "mine.html")
    assert "git would take" in refusal(diary, diary.root / "mine.html")


def test_only_a_page_in_a_file_can_be_private(diary, tmp_path):
    assert diary.run("report", "--format", "html", "--private", code=2).stdout == ""
    for form in (["--json"], ["--format", "markdown"], ["--format", "graphml"]):
        assert "--private does nothing" in diary.fails("report", *form, "--private", "-o", tmp_path / "x")
