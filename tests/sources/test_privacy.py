"""Secrets go nowhere, and private words stay out of git."""

import pytest

from neonsoul.core.redact import redact

FAKE = "Zx9" + "Qw4Er7Ty1Ui8Op2As5Df6Gh3Jk0Lm9Nb"


@pytest.mark.parametrize(
    ("text", "secret"),
    [
        ("pushed with {} today", f"ghp_{FAKE}x"),
        ("use {} for the model", f"sk-ant-api03-{FAKE}"),
        ("the id is {}", "AKIA" + "ABCDEFGHIJKLMNOP"),
        ("bot {} answers", f"123456789:{FAKE}"),
        ("Authorization: Bearer {}", "eyJhbGciOi.eyJzdWIiOjF9.c2lnbmF0dXJl"),
        ("postgres://app:{}@db/main", "p@ss!word"),
        ("DB_PASSWORD={}", "swordfish"),
        ("The password for the shared portal is {}.", "Tulip!2031"),
        ('Her passphrase is "{}".', "green horse staple"),
        ("wifi password was reset to {} again", "blue-otter-canyon"),
        ("door code {}, side entrance", "48213"),
        ("数据库密码是{}，别忘了", "abc12345"),
        ("account: admin / {}", "admin321"),
        ("重置密码（默认{}）", "654321"),
        ("后台的密码上周换成了 {}，记一下", "Tulip2031x"),
        ("Her code for the portal, which she sent me, is {}", "otter-Canyon-4471"),
        ("found {} in the log", FAKE),
        ("connect with mysql -u root -p{} on staging", "S3cr3tPass99"),
        ("staging uses DB_PASS={}.", "Xk9mP2vLq8z"),
        ("curl -s -u admin:{} localhost", "Xk9mP2vLq8z"),
        ("Log in to staging as admin / {}", "S3cr3t!Pass99"),
        ("the card is {}", "4111 1111 1111 1111"),
        ("card 4111111111111111, CVV {}", "737"),
        ("-----BEGIN RSA PRIVATE KEY-----\n{}\n-----END RSA PRIVATE KEY-----\nafter", "MIIEowIBAAKCAQEAabcdefgh\nabc="),
    ],
)
def test_a_secret_is_redacted_and_lines_stay_put(text, secret):
    cleaned = redact(text.format(secret))
    assert "[redacted]" in cleaned
    assert not any(part in cleaned for part in secret.split())
    assert cleaned.count("\n") == text.format(secret).count("\n")


@pytest.mark.parametrize(
    "text",
    [
        "Never paste a password into chat.",
        "Run mysql -u root -p and type it; order 4111 1111 1111 1112 is second_pass work.",
        "Key insight: honesty compounds.",
        "密码校验的逻辑是在 validator 里做的。",
        "The token lives in ~/.config/app/token.json and $API_TOKEN.",
        "Fixed in 3f2a9c1d8e7b6a5f4c3d2e1f0a9b8c7d6e5f4a3b, see https://example.invalid/a/b-2026.",
        "Session 123e4567-e89b-12d3-a456-426614174000 ended.",
    ],
)
def test_ordinary_text_is_left_alone(text):
    assert redact(text) == text


def test_a_key_in_a_lesson_is_in_no_request_cache_or_output(space):
    space.earn_brief()
    space.note(4, f"Be brief, and never log sk-{FAKE} again.")
    space.transcript("chat", ("user", f"Be brief. The token is {FAKE}"))
    shown = space.run("synthesize", *space.model, "-v").output + space.run("audit", "--json").output
    written = [data for path, data in space.files().items() if path.parent.name not in ("memory", "sessions")]
    assert "never log [redacted] again" in shown
    assert all(FAKE.encode() not in data for data in (*written, shown.encode(), str(space.server.bodies).encode()))


@pytest.fixture
def private(space):
    space.earn_brief()
    space.write(".gitignore", "/memory/diary/\n")
    space.write("memory/diary/2026-03-09.md", "# Zanzibar\nAna was brief about zanzibar.\n")
    space.git("init")
    space.synthesize()
    return space


def test_an_ignored_source_counts_but_is_quoted_in_nothing_committed(private):
    assert private.audit()["axioms"][0]["evidence"][-1]["quote"] == "Ana was brief about zanzibar."
    clone = private.clone()
    assert all(b"anzibar" not in data for data in clone.files().values())
    assert clone.json("synthesize", "--force")["model_requests"] == 0
    assert clone.git("status", "--porcelain") == ""
    clone.synthesize("--reset")
    (axiom,) = clone.audit()["axioms"]
    assert (axiom["n"], axiom["evidence"][-1]["archived"]) == (4, True)


def test_deleting_a_private_note_where_it_lived_withdraws_it(private):
    (private.root / "memory/diary/2026-03-09.md").unlink()
    private.synthesize()
    assert private.audit()["axioms"][0]["n"] == 3


def test_the_user_can_opt_in_to_quoting(private):
    private.synthesize("--quote-private")
    assert b"zanzibar" in private.results()["PROVENANCE.md"]


def test_a_folder_outside_is_private_and_is_read_only_where_it_was_named(space, tmp_path):
    space.earn_brief()
    outside = (space.root / "memory").rename(tmp_path / "notes")
    space.synthesize("--memory-path", outside)
    assert space.json("synthesize")["status"] == "unchanged"
    (outside / "2026-03-09.md").write_text("Ana was brief about zanzibar.")
    clone = space.clone()
    assert all(b"Please be brief" not in data for data in clone.files().values())
    assert clone.json("synthesize")["status"] == "unchanged"
    assert space.json("synthesize")["new_passages"] == 1


def test_no_link_leads_the_reader_outside(space, tmp_path):
    (tmp_path / "outside.md").write_text("Ana was brief about zanzibar.")
    (space.root / "memory/link.md").symlink_to(tmp_path / "outside.md")
    (space.root / "memory/up").symlink_to(tmp_path)
    result = space.synthesize()
    assert (result["metrics"]["files"], sorted(result["skipped"])) == (0, ["memory/link.md", "memory/up"])
