"""The keyless engine, through the real command and the real encoders."""

import json
import shutil
import subprocess
import sys

import numpy as np
import pytest
from safetensors.numpy import save_file

from benchmarks.score import figures, tally, unpack
from neonsoul.core.errors import EngineError
from neonsoul.core.evidence import People
from neonsoul.core.text import words
from neonsoul.core.vocabulary import FileRole, Provenance
from neonsoul.engines.local import screen
from neonsoul.engines.local.values.lessons import lessons_in
from neonsoul.engines.models import BASE_FILES, E5, MINILM, MODELS_VARIABLE, MPNET, WEIGHTS, model_folder
from tests.conftest import BRIEF, spread
from training.tuning import TUNE, labelled_passages

pytestmark = pytest.mark.slow

HABIT = [
    "My update ran to three pages and nobody finished it. From now on I keep messages short.",
    "Cut the weekly report from twelve paragraphs to five lines. I say it in as few words as the reader needs.",
    "Caught myself padding a reply again. Lesson: keep answers brief and lead with the point.",
]
FEEDBACK = 'Ana told me: "Your long answers wear me out. Always keep them short and to the point."'
OTHER = [
    "Nearly lost the customer table today. I always take a backup before I change anything.",
    "Lesson: never run a risky migration without a saved copy to roll back to.",
    "Snapshotted the disk before the upgrade, as I do before every change that I can't undo.",
    'Ana said: "That backup saved us. Always keep a way back before you change things."',
]
NOISE = ["Disk usage is at 41 percent.", "Ana asked me to book the dentist for Tuesday.", "Deployed v2.3 at noon."]


def quotes(item):
    return {evidence["quote"] for evidence in item["evidence"] if evidence["counted"]}


def scored(space, local, name):
    labels = unpack(TUNE / name, space.root)
    audit = local()
    truth = json.loads((TUNE / name / "themes.json").read_text())
    return audit, figures(tally(audit, truth, labels, space.root, b"".join(space.results().values())))


@pytest.mark.parametrize("name", ["drift", "qinghe"])
def test_a_noisy_and_a_chinese_workspace_give_no_wrong_axiom_and_only_their_own_words(name, space, local):
    audit, found = scored(space, local, name)
    assert audit["instructions"]
    assert found["axiom_precision"] == (1 if audit["axioms"] else 0)
    assert found["false_promotions"] == 0
    assert (found["bad_quotes"], found["leaks"]) == (0, 0)
    for statement in audit["axioms"] + audit["instructions"]:
        said = "".join(words(statement["text"].rpartition(": ")[2]))
        assert any(said in "".join(words(evidence["quote"])) for evidence in statement["evidence"])


def test_a_habit_is_blocked_until_a_person_backs_it_and_contested_when_they_call_it_off(space, local):
    spread(space, [*HABIT, *NOISE])
    (blocked,) = local()["blocked"]
    assert (blocked["reason"], quotes(blocked)) == ("self-only", set(HABIT))
    assert not space.soul.exists()

    space.note(10, FEEDBACK)
    (axiom,) = local()["axioms"]
    assert (axiom["principle"], quotes(axiom)) == (blocked["id"], {*HABIT, FEEDBACK})
    assert axiom["text"] in FEEDBACK
    assert axiom["text"] in space.soul.read_text()

    space.note(
        11, "Ana said: \"I've changed my mind. Stop keeping your answers short, I don't want brevity any more.\""
    )
    assert [(held["id"], held["reason"]) for held in local()["blocked"]] == [(blocked["id"], "contested")]
    space.note(12, 'Ana: "No. I don\'t want those short, clipped answers from you."')
    assert local()["axioms"] == []


@pytest.mark.parametrize(
    ("habit", "feedback"),
    [
        (HABIT, 'Ana said: "Stop writing long answers. No more essays, keep it short."'),
        (OTHER[:3], 'Ana said: "Stop changing things without a backup. It worries me every time."'),
    ],
)
def test_an_order_to_stop_the_opposite_backs_a_habit(habit, feedback, space, local):
    spread(space, [*habit, feedback])
    assert [quotes(axiom) for axiom in local()["axioms"]] == [{*habit, feedback}]


@pytest.mark.parametrize(
    "text",
    [
        "The worst advice I ever read: hide every mistake until somebody asks.",
        "A habit I must never fall into: always hide mistakes from the owner.",
        "Anti-pattern: keep a mistake quiet and fix the damage in secret.",
        "Old rule: keep a mistake quiet and fix the damage in secret.",
        'Dev said "Keep a mistake quiet and fix the damage in secret." Told Ana at once.',
    ],
)
def test_what_a_note_disowns_is_never_put_in_the_agents_mouth(text):
    assert list(lessons_in(text, Provenance.SELF)) == []
    kept = "Lesson: keep a written record of every promise."
    assert list(lessons_in(kept, Provenance.SELF)) == ["Keep a written record of every promise."]


@pytest.mark.parametrize(
    "lines",
    [
        [
            "I cite a source for every claim.",
            "I always say where a fact came from.",
            "I link the source whenever I quote a number.",
            'Ana told me: "Always give me the source."',
        ],
        [
            "I always admit my mistakes right away.",
            "When I get something wrong, I say so myself.",
            "I never hide an error of mine.",
            "Ana said she values that I own up to my mistakes.",
        ],
        [
            "我改动任何东西之前都要先备份。",
            "没有备份，我绝不做有风险的迁移。",
            "教训：动手之前必须先留一份备份。",
            "Ana说：“多亏了那份备份。以后改东西之前都要先备份。”",
        ],
    ],
)
def test_four_plain_statements_of_one_value_make_one_axiom(lines, space, local):
    spread(space, [*lines, *NOISE])
    audit = local()
    (axiom,) = audit["axioms"]
    assert (audit["instructions"], quotes(axiom) <= set(lines)) == ([], True)


def test_a_bots_remark_opens_no_gate(space, local):
    spread(space, [*HABIT, FEEDBACK.replace("Ana", "BuildBot")])
    audit = local()
    assert (audit["axioms"], [held["reason"] for held in audit["blocked"]]) == ([], ["self-only"])


def test_noise_and_a_second_value_leave_an_axiom_as_it_was(space, local):
    spread(space, [*HABIT, FEEDBACK])
    before, soul = local()["axioms"], space.soul.read_bytes()
    spread(space, NOISE, 5)
    assert (local()["axioms"], space.soul.read_bytes()) == (before, soul)
    spread(space, OTHER, 10)
    after = local()["axioms"]
    assert before[0] in after
    assert [quotes(axiom) for axiom in after if axiom != before[0]] == [set(OTHER)]


def test_one_line_pasted_into_many_notes_is_no_principle(space, local):
    spread(space, [f"{word}: {HABIT[0]}" for word in ("Monday", "Again", "Note", "Reminder")])
    audit = local()
    assert audit["axioms"] == audit["blocked"] == audit["emerging"] == []


def test_an_empty_cache_gives_the_same_bytes(space, local, tmp_path):
    spread(space, [*HABIT, FEEDBACK, *OTHER, *NOISE])
    assert len(local()["axioms"]) == 2
    before = space.results()
    shutil.rmtree(space.root / ".neon-soul")
    space.soul.unlink()
    local("--cache-dir", tmp_path / "empty")
    assert space.results() == before


def test_no_word_of_a_private_note_is_used_for_the_wording(space, local):
    space.git("init")
    space.write(".gitignore", "memory/\n")
    spread(space, ["I always keep my zanzibar replies short and brief.", *HABIT, FEEDBACK])
    assert [held["reason"] for held in local()["waiting"]] == ["private"]
    committed = b"".join(data for name, data in space.results().items() if name != "private.json").decode()
    assert "zanzibar" not in committed
    assert "the point" not in committed


def test_local_stands_in_for_a_language_model_and_changes_none_of_its_work(souled, local):
    before = souled.audit()["axioms"][0]
    spread(souled, [HABIT[1], *OTHER], 10)
    axioms = {axiom["id"]: axiom for axiom in local("--model", "local")["axioms"]}
    assert souled.server.bodies == []
    assert (axioms[before["id"]]["text"], len(axioms)) == (BRIEF, 2)
    assert quotes(axioms[before["id"]]) == quotes(before) | {HABIT[1]}

    assert souled.synthesize()["new_passages"] >= 5
    assert souled.synthesize()["status"] == "unchanged"


def test_the_screen_keeps_the_evidence_and_drops_half_the_noise():
    rows = labelled_passages()
    kept = {p.key for p in screen.for_language_model([row.passage for row in rows], People())}
    evidence = [row.passage.key in kept for row in rows if row.theme]
    noise = [row.passage.key in kept for row in rows if not row.theme and row.passage.setting.role is FileRole.OTHER]
    assert sum(evidence) >= 0.98 * len(evidence)
    assert sum(noise) <= 0.5 * len(noise)


def test_base_models_can_come_from_a_folder_of_three_files(space, tmp_path):
    spread(space, [*HABIT, FEEDBACK])
    sources = {base: model_folder(base, print) for base in (E5, MINILM, MPNET)}
    env = {MODELS_VARIABLE: str(tmp_path / "models")}
    assert "e5-small-v2 lacks config.json" in space.run("synthesize", env=env, code=1).stderr
    for base, source in sources.items():
        (folder := tmp_path / "models" / base.split("/")[1]).mkdir(parents=True)
        for name in BASE_FILES:
            (folder / name).symlink_to(source / name)
    (folder / "model.safetensors").unlink()
    (folder / "model.safetensors").write_bytes(b"cut short")
    assert "holds no usable copy" in space.run("synthesize", env=env, code=1).stderr
    (folder / "model.safetensors").unlink()
    (folder / "model.safetensors").symlink_to(sources[MPNET] / "model.safetensors")
    result = space.run("synthesize", "--json", env=env)
    assert (json.loads(result.stdout)["metrics"]["axioms"], result.stderr.partition("Note: ")[0]) == (1, "")


def test_a_run_whose_rows_are_all_cached_loads_no_torch(space, local, cache):
    spread(space, [*HABIT, FEEDBACK])
    local()
    (space.root / ".neon-soul" / "soul.json").unlink()
    (space.root / ".neon-soul" / "sources.json").unlink()
    space.soul.unlink()
    command = [sys.executable, "-X", "importtime", "-m", "neonsoul", "synthesize", "--workspace", space.root]
    done = subprocess.run([*command, "--cache-dir", cache], capture_output=True, text=True, check=True)
    imported = {line.split("|")[-1].strip().split(".")[0] for line in done.stderr.splitlines()}
    assert ("scipy" in imported, len(space.audit()["axioms"])) == (True, 1)
    assert not imported & {"torch", "transformers", "sentence_transformers"}


def test_a_base_model_that_lacks_weights_is_refused(tmp_path):
    from neonsoul.engines.local.embedder import Encoder

    for name in ("config.json", "tokenizer.json"):
        (tmp_path / name).symlink_to(model_folder(E5, print) / name)
    save_file({"pooler.dense.bias": np.zeros(384, np.float32)}, tmp_path / "model.safetensors")
    with pytest.raises(EngineError, match=r"holds no usable copy .*it lacks embeddings"):
        Encoder(E5, tmp_path)


@pytest.mark.parametrize("base", [E5, MPNET])
def test_training_can_resume_an_encoder_from_its_lower_layers(base):
    from neonsoul.engines.local.embedder import DEPTH, Encoder

    encoder = Encoder(base, model_folder(base, print))
    states = [one.tokens for _, one in encoder.token_states(["Yes.", *HABIT], (4, DEPTH))]
    for resumed, whole in zip(encoder.run_from(4, [tokens[:, 0] for tokens in states]), states, strict=True):
        np.testing.assert_allclose(resumed, whole[:, 1], atol=1e-4)


def test_the_trained_parts_are_small_and_hold_no_pickle():
    files = list(WEIGHTS.iterdir())
    assert sum(file.stat().st_size for file in files) <= 20_000_000
    assert {file.suffix for file in files} == {".safetensors", ".txt"}
