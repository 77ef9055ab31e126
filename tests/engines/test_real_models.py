"""Real language models through litellm: a strong one's recorded replies, and a very weak one live."""

import re
import shutil

import pytest

from benchmarks.score import quote_holds
from neonsoul.core.text import count_tokens
from tests.conftest import REPOSITORY
from tests.support.loopback import Reply
from tests.support.models import replaying

LINK = re.compile(r" ?\[[^\]]*\]\([^)]*\)")


@pytest.fixture
def wren(space):
    shutil.copytree(REPOSITORY / "fixtures/wren", space.root, dirs_exist_ok=True)
    space.server.model = replaying(REPOSITORY / "fixtures/wren-replies")
    return space


def generated(space):
    return LINK.sub("", space.soul.read_text().split("-->", 1)[1].rsplit("<!--", 1)[0])


def test_a_strong_models_replies_give_the_demo_soul(wren):
    result = wren.synthesize()
    audit = wren.audit()
    assert result["model_requests"] == 4
    assert len(audit["axioms"]) == 11
    assert {held["reason"] for held in audit["blocked"]} >= {"self-only", "contested"}
    assert all(quote_holds(evidence, wren.root) for axiom in audit["axioms"] for evidence in axiom["evidence"])
    assert all(axiom["text"] in generated(wren) for axiom in audit["axioms"])
    assert not any(held["text"] in generated(wren) for held in audit["blocked"])
    assert len(audit["instructions"]) >= 6
    assert all(given["text"] in generated(wren) for given in audit["instructions"])
    assert 200 <= len(generated(wren).partition("## Core Truths")[2].split()) <= 500


def test_eleven_axioms_in_notation_take_about_a_hundred_tokens(wren):
    wren.synthesize("--format", "notation")
    axioms = generated(wren).partition("## Axioms")[2]
    assert axioms.count("\n- ") == 11
    assert 70 <= count_tokens(axioms) <= 130


@pytest.mark.slow
def test_a_model_too_weak_to_answer_in_json_gives_a_clear_error_and_leaves_the_soul_alone(souled):
    from transformers import pipeline

    model = pipeline("text-generation", "HuggingFaceTB/SmolLM2-135M-Instruct", device="cpu", dtype="float32")

    def answer(prompt):
        chat = model([{"role": "user", "content": prompt}], max_new_tokens=24, do_sample=False)
        return Reply(chat[0]["generated_text"][-1]["content"])

    souled.server.model = answer
    souled.earn_backup()
    assert "openai/test can't do this job (its reply was" in souled.fails("synthesize")
    assert len(souled.server.bodies) == 4
    assert souled.json("status")["soul"] == "current"
