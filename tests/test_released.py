"""What an earlier release stored still opens, whole."""

import shutil

from tests.conftest import BACKUP, BRIEF, FULL, REPOSITORY, Space


def test_a_workspace_in_format_1(tmp_path, server):
    space = Space(shutil.copytree(REPOSITORY / "fixtures/released/1", tmp_path / "old"), server)
    space.git("init")
    space.write(".gitignore", "/memory/diary.md\n")
    stored = space.results()
    assert list(space.axioms()) == [BACKUP, FULL, BRIEF]
    assert "Kept a private backup of the letters." in [e["quote"] for e in space.axioms()[BACKUP]["evidence"]]
    assert [axiom["unread"] for axiom in space.json("verify")["unverified"]] == [["sessions/gone.jsonl:2"]]
    assert space.json("synthesize", "--force")["model_requests"] == 0
    assert space.soul.read_bytes() == stored["SOUL.md"]
    space.run("rollback", "--backup", space.json("rollback", "--list")["backups"][-1]["id"])
    assert not any(e["archived"] for e in space.axioms()[BACKUP]["evidence"])
