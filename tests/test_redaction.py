"""Secrets are redacted in the forms that people write, on every way in, and facts that look like them are not."""

import json
import random
import re
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import neonsoul
from benchmarks.redaction import Case, passes
from neonsoul.core.redact import redact, redact_json
from training.redaction import filled

LINES = Path(__file__).with_name("redaction_cases.txt").read_text(encoding="utf-8").splitlines()
MARKED = [line for line in LINES if line and not line.startswith("# ")]


def case_of(marked):
    text = filled(marked, random.Random(marked))
    return Case("", "", re.sub("[⟦⟧]", "", text), re.findall("⟦(.*?)⟧", text, re.DOTALL))


def test_each_marked_value_is_gone_and_each_look_alike_is_whole():
    assert [(case.text, redact(case.text)) for case in map(case_of, MARKED) if not passes(case)] == []


def test_a_value_that_is_left_in_part_fails_the_benchmark():
    assert not passes(Case("en", "", "PIN: 4821. Or try zebra", ["4821. Or try zebra"]))


@pytest.mark.slow
@pytest.mark.parametrize("token", ["rubygems_§H48", "glpat-§A9_§A5-§A4", "shpca_§H32", "pul-§H40", "dapi§H32"])
def test_a_vendors_format_is_known_without_a_word_or_mixed_case(token):
    build = case_of("build_§H48").text
    assert redact(f"use {case_of(token).text} now, not {build}") == f"use [redacted] now, not {build}"


@settings(max_examples=300, deadline=None)
@given(st.lists(st.tuples(st.sampled_from(MARKED), st.integers(0, 30), st.sampled_from(["\n", " ", ", ", ""]))))
def test_lines_stay_put_and_a_second_redaction_changes_nothing(pieces):
    text = "".join(case_of(marked).text[start:] + joint for marked, start, joint in pieces)
    once = redact(text)
    assert (once.count("\n"), redact(once)) == (text.count("\n"), once)


def test_a_usual_key_or_password_loads_nothing_heavy_and_writes_nothing(tmp_path):
    code = (
        "import sys; from neonsoul.core.redact import redact;"
        "print(redact(sys.argv[1]), {'kingfisher_sdk', 'numpy', 'sklearn'} & {*sys.modules})"
    )
    text = case_of("Use ghp_§A36. The password is x9!kLm2.").text
    environment = {"HOME": str(tmp_path), "PYTHONPATH": str(Path(neonsoul.__file__).parents[1])}
    ran = subprocess.run([sys.executable, "-c", code, text], capture_output=True, cwd=tmp_path, env=environment)
    assert ran.stdout == b"Use [redacted]. The password is [redacted]. set()\n"
    assert [path for path in tmp_path.rglob("*") if path.is_file()] == []


def test_a_key_of_json_counts_as_the_word_before_its_value():
    given = {"notes": [{"wifi_password": "sunflower", "city": "Lyon"}, 3]}
    assert redact_json(given) == {"notes": [{"wifi_password": "[redacted]", "city": "Lyon"}, 3]}


def test_remember_says_when_it_redacts(persona):
    assert persona.remember("The wifi password is sunflower.")["redacted"]
    assert not persona.remember("We pin torch to 2.5.1+cpu.")["redacted"]
    assert "The memory reads: My PIN is [redacted]." in persona.run("remember", "My PIN is 4821.").stdout


def test_hand_written_secrets_reach_no_context_and_no_model(persona):
    block = "# User profile\n\n- The wifi password is sunflower.\n\nRouter password:\n\n- bluewhale\n"
    block += "\n| Site | Password |\n|---|---|\n| Jira | marmalade |\n"
    persona.write("blocks/user-profile.md", block)
    persona.write("personality.md", "Be calm. The door code is 48213.\n")
    persona.write("SOUL.md", "I log in with DB_PASS=swordfish.\n")
    persona.remember("The wifi is slow upstairs.")
    persona.consolidate()
    context, sent = persona.context(), json.dumps(persona.server.bodies)
    assert "The wifi password is [redacted]." in context
    assert "The wifi password is [redacted]." in sent
    assert not re.search("sunflower|bluewhale|marmalade|48213|swordfish", context + sent)
    assert "sunflower" in (persona.root / "blocks/user-profile.md").read_text()


def test_a_ledger_is_redacted_before_it_is_stored(space):
    neonsoul.write_soul_ledger({"traits": ["Her password is Tiger99x"], "own": {"pin": "4821"}}, space.root)
    ledger = neonsoul.read_soul_ledger(space.root)
    assert (ledger["traits"], ledger["own"]) == (["Her password is [redacted]"], {"pin": "[redacted]"})
    assert all(b"Tiger99x" not in data for data in space.files().values())


@pytest.mark.parametrize(
    "text",
    [
        "Mail relay token: {}",
        "Ivo sent the code for the shared drive that we use for scans, {}, so that I can file them.",
    ],
)
def test_a_long_value_of_readable_words_is_redacted_when_a_word_for_a_secret_announces_it(text):
    assert redact(text.format("relay_access_maple_71_north")) == text.format("[redacted]")
