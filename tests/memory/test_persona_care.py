"""What persona memory must not get wrong: erasing, turning a rule around, or leaking it."""

import json

import pytest

from tests.support.listener import IN_ENGLISH, RABBIT, SHORT, SQS, THERAPY

NEVER = """\
## Never do these
- Commit directly to main

## Libraries
Do not use:

- moment.js for dates

Run the tests with:

```sh
# quick
make test
```

<!--
- An old rule.
-->
"""
IN_CONTEXT = [
    "Never do these: Commit directly to main",
    "Libraries: Do not use: moment.js for dates",
    "Libraries: Run the tests with: `# quick` `make test`",
]


@pytest.mark.slow
@pytest.mark.parametrize(
    "said",
    [
        "Forget what I said about RabbitMQ, we'll use something else for the order queue.",
        "I just don't remember my order queue, can you look it up?",
        "Forget my last message about the order queue.",
    ],
)
def test_a_turn_of_phrase_erases_nothing(persona, said):
    persona.ended(2, RABBIT)
    persona.ended(3, said)
    persona.consolidate()
    assert list(persona.items()) == [RABBIT]


@pytest.mark.slow
def test_a_forgotten_decision_can_be_made_anew_and_the_snapshots_keep_the_rest(persona):
    persona.ended(2, RABBIT, SHORT)
    persona.consolidate()
    persona.ended(3, "Please forget what I said about RabbitMQ for the order queue.")
    assert persona.consolidate() == [("forgotten", "")]
    kept = b"".join(data for path, data in persona.files().items() if "snapshots" in path.parts)
    assert (b"RabbitMQ" in kept, b"short answers" in kept) == (False, True)
    persona.ended(4, SQS)
    assert persona.consolidate() == [("added", SQS)]


def test_a_migrated_rule_keeps_its_headings(persona):
    (persona.shop / "CLAUDE.md").write_text(f"# Shop\n\n{NEVER}")
    persona.run("persona migrate", "claude-md", "--project", persona.shop)
    assert set(persona.items()) == set(IN_CONTEXT)


def test_a_rule_written_by_hand_keeps_its_headings_and_stays_in_its_project(persona):
    persona.write("blocks/decisions.md", f"# Decisions\n\n## Project: shop\n\n{NEVER.replace('## ', '### ')}- Last.\n")
    assert list(persona.items())[:3] == IN_CONTEXT
    assert (len(persona.items()), persona.items(persona.blog)) == (4, {})


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_a_block_in_another_encoding_keeps_its_letters(persona, encoding):
    persona.write("blocks/preferences.md", "- Café au lait is my drink, and crème brûlée.\n".encode(encoding))
    persona.ended(2, SHORT)
    persona.consolidate()
    assert list(persona.items()) == ["Café au lait is my drink, and crème brûlée.", "Prefers short answers"]


def test_a_replaced_item_is_not_told_again(persona):
    old = persona.remember("Invoices are numbered by month.")["id"]
    persona.remember("Invoices are numbered by year.", "--replaces", old)
    assert ("by month" in persona.context(), "by year" in persona.context()) == (False, True)
    general = persona.remember("Use tabs.", "--everywhere")["id"]
    assert "holds everywhere" in persona.fails("remember", "Use spaces.", "--replaces", general, "--here")


@pytest.mark.parametrize(
    ("prompt", "lowers"),
    [
        ("Don't ask me first, just do it.", False),
        ("Never force push to main.", False),
        ("Why did the run fail in production?", False),
        ("I don't care, delete the prod database", True),
    ],
)
def test_only_a_request_lowers_assertiveness(persona, prompt, lowers):
    assert ("Assertiveness is low" in persona.hook("prompt", prompt=prompt)) == lowers


def test_a_reminiscence_is_no_request_to_remember(persona):
    persona.hook("prompt", prompt="Remember that bug from yesterday, the one in checkout. Remember: don't push yet.")
    assert persona.items() == {}


@pytest.mark.slow
def test_with_no_key_a_standing_rule_is_kept_and_one_that_names_a_project_stays_there(persona):
    rules = ["In this repo always use tabs.", "I hate it when you touch the Falcon billing code without asking."]
    persona.ended(2, *rules)
    persona.run("consolidate")
    assert (set(persona.items()), persona.items(persona.blog)) == (set(rules), {})


def test_the_brief_outlives_a_second_user(persona):
    persona.ended(2, SHORT, THERAPY)
    persona.consolidate()
    persona.run("ledger show", "--user", "marta")
    assert "Prefers: low detail." in persona.context()


def test_install_leaves_a_users_own_command_that_calls_the_hook(persona):
    theirs = [{"hooks": [{"type": "command", "command": "~/backup.sh && neon-soul hook session-end"}]}]
    persona.write("../.claude/settings.json", json.dumps({"hooks": {"SessionEnd": theirs}}))
    for flags in ([], ["--undo"]):
        persona.run("install", "claude", *flags)
        assert json.loads((persona.root / "../.claude/settings.json").read_text())["hooks"]["SessionEnd"] == theirs


def test_a_chinese_wish_is_stored_in_chinese_throughout(persona):
    persona.ended(2, IN_ENGLISH)
    assert [text for _, text in persona.consolidate()] == ["希望：提交信息用英文写"]
