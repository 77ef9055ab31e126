"""The files of `init --ci`, linted, and their own scripts run against a real git remote and a stand-in API."""

import json
import os
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
import yaml

from tests.conftest import BACKUP, BRIEF, REPOSITORY, Space, program
from tests.support.forge import READ_ONLY, TOKEN, serve_forge

BRANCH = "neon-soul/regenerate"


class Pipeline:
    """Runs a job's steps in a fresh clone. Installing is left out: the job gets the neon-soul under test."""

    def __init__(self, space, forge, folder):
        self.space, self.forge, self.folder, self.runs = space, forge, folder, 0
        self.remote = Path(forge.folder, "ana/pip.git")

    def push(self):
        commit = self.space.commit()
        self.space.git("push", "--quiet", self.remote, "HEAD")
        return commit

    def run(self, job, *, token=TOKEN, fork=False, code=0):
        self.runs += 1
        (temp := self.folder / f"run{self.runs}").mkdir()
        (temp / "neon-soul").symlink_to(sys.prefix)
        branch = "main" if job == "regenerate" else "feedback"
        self.space.git("clone", "--quiet", "--branch", branch, self.remote, temp / "checkout")
        base, head = self.space.git("rev-parse", "main", branch).split()
        steps = (self._gitlab if self.forge.gitlab else self._github)(job, token, fork, temp, base, head)
        for script, env in steps:
            env = {
                **os.environ,
                "PATH": f"{sys.prefix}/bin:{os.environ['PATH']}",
                "OPENAI_API_BASE": self.space.server.url,
                "OPENAI_API_KEY": "none",
                **env,
            }
            done = subprocess.run(
                ["bash", "-ec", script], cwd=temp / "checkout", env=env, capture_output=True, text=True, check=False
            )
        assert done.returncode == code, done.stdout + done.stderr
        summary = next((path for path in (temp / "summary", temp / "checkout/soul-report.md") if path.exists()), None)
        return done.stdout, summary.read_text() if summary else ""

    def _github(self, job, token, fork, temp, base, head):
        files = self.space.root / ".github"
        inputs = yaml.safe_load((files / "workflows/neon-soul.yml").read_text())["jobs"][job]["steps"][1]["with"]
        values = {f"inputs.{name}": value for name, value in inputs.items()} | {
            "inputs.token": token,
            "runner.temp": str(temp),
        }
        values["inputs.job == 'regenerate' && 'propose' || 'verify'"] = "propose" if job == "regenerate" else "verify"
        pull = {
            "number": 5,
            "base": {"sha": base},
            "head": {"sha": head, "repo": {"full_name": "eve/pip" if fork else "ana/pip"}},
        }
        (temp / "event").write_text(json.dumps({"pull_request": pull} if job == "verify" else {}))
        env = {
            "GITHUB_ACTIONS": "true",
            "GITHUB_REPOSITORY": "ana/pip",
            "GITHUB_REF_NAME": "main",
            "RUNNER_TEMP": str(temp),
        }
        env |= {"GITHUB_SERVER_URL": self.forge.url, "GITHUB_API_URL": f"{self.forge.url}/api"}
        env |= {"GITHUB_EVENT_PATH": str(temp / "event"), "GITHUB_STEP_SUMMARY": str(temp / "summary")}
        for step in yaml.safe_load((files / "actions/neon-soul/action.yml").read_text())["runs"]["steps"][2:]:
            if "run" in step and (job == "regenerate" or "if" not in step):
                yield (
                    step["run"],
                    env | {k: re.sub(r"\$\{\{ (.*?) \}\}", lambda m: values[m[1]], v) for k, v in step["env"].items()},
                )

    def _gitlab(self, job, token, fork, temp, base, head):
        jobs = yaml.safe_load((self.space.root / ".gitlab/neon-soul.yml").read_text())
        env = {"GITLAB_CI": "true", "CI_PROJECT_ID": "7", "CI_COMMIT_REF_NAME": "main", "CI_COMMIT_SHA": head}
        env |= {"CI_PROJECT_URL": f"{self.forge.url}/ana/pip", "CI_API_V4_URL": f"{self.forge.url}/api"}
        env |= {"NEON_SOUL_PUSH_TOKEN": token, "NEON_SOUL_COMMENT_TOKEN": token, **jobs[".neon-soul"]["variables"]}
        if job == "verify-branch":
            env |= {"CI_COMMIT_REF_NAME": "feedback", "CI_COMMIT_BRANCH": "feedback", "CI_DEFAULT_BRANCH": "main"}
            job = jobs["neon-soul-verify-branch"]["extends"].removeprefix("neon-soul-")
        elif job == "verify":
            env |= {
                "CI_MERGE_REQUEST_IID": "5",
                "CI_MERGE_REQUEST_DIFF_BASE_SHA": base,
                "CI_MERGE_REQUEST_PROJECT_ID": "7",
            }
            env |= {"CI_MERGE_REQUEST_SOURCE_PROJECT_ID": "8" if fork else "7"}
        yield "\n".join(line for line in jobs[f"neon-soul-{job}"]["script"] if not line.startswith("uv ")), env


@pytest.fixture(params=["github", "gitlab"])
def pipeline(request, souled, tmp_path):
    souled.git("init", "--bare", "-b", "main", tmp_path / "forge/ana/pip.git")
    souled.commit()
    souled.run("init", "--ci", request.param, "--model", "openai/test")
    with serve_forge(tmp_path / "forge", request.param == "gitlab") as forge:
        pipeline = Pipeline(souled, forge, tmp_path)
        pipeline.push()
        yield pipeline


@pytest.mark.slow
def test_regenerate_keeps_one_pull_request_until_the_soul_is_merged(pipeline):
    space, forge = pipeline.space, pipeline.forge
    space.earn_backup()
    pipeline.push()
    pipeline.run("regenerate")
    space.git("fetch", pipeline.remote, BRANCH)
    first = space.git("rev-parse", "FETCH_HEAD").strip()
    assert set(space.git("diff", "--name-only", "main", first).split()) == {
        "SOUL.md",
        *(f".neon-soul/{name}" for name in ("soul.json", "sources.json", "PROVENANCE.md")),
    }
    space.git("commit", "--allow-empty", "-m", "Main moves on")
    pipeline.push()
    pipeline.run("regenerate")
    (pull,) = forge.pulls
    assert (pull.get("head") or pull["source_branch"], forge.writes) == (BRANCH, 2)
    assert BACKUP in (pull.get("body") or pull["description"])

    space.git("fetch", pipeline.remote, BRANCH)
    space.git("switch", "--detach", "FETCH_HEAD")
    space.git("commit", "--allow-empty", "-m", "A person's change")
    space.git("push", pipeline.remote, f"HEAD:refs/heads/{BRANCH}")
    assert "left alone" in pipeline.run("regenerate")[0]

    space.git("switch", "-C", "main")
    pipeline.push()
    assert "up to date" in pipeline.run("regenerate")[0]
    assert [pull["state"] for pull in forge.pulls] == ["closed"]


@pytest.mark.slow
def test_regenerate_proposes_the_shared_further_files_and_clears_a_stale_copy(pipeline):
    space = pipeline.space
    space.write(".gitignore", "CLAUDE.local.md\n")
    space.synthesize("--also", "AGENTS.md", "--also", "CLAUDE.local.md")
    space.write("CLAUDE.md", space.soul.read_text())
    space.earn_backup()
    pipeline.push()
    pipeline.run("regenerate")
    space.git("fetch", pipeline.remote, BRANCH)
    changes = space.git("diff", "--name-status", "main", "FETCH_HEAD", "--", ":!.neon-soul").split()
    assert changes == ["M", "AGENTS.md", "D", "CLAUDE.md", "M", "SOUL.md"]
    assert BACKUP in space.git("show", "FETCH_HEAD:AGENTS.md")


@pytest.mark.slow
def test_verify_reports_in_one_comment_or_else_in_the_summary(pipeline):
    space, forge = pipeline.space, pipeline.forge
    stranger = {"login": "eve", "type": "User", "id": 2}
    forge.comments += [
        {"id": n, "user": stranger, "author": stranger, "body": "<!-- neon-soul report  -->\n"} for n in range(1, 121)
    ]
    space.git("switch", "-c", "feedback")
    space.earn_backup()
    space.synthesize()
    head = pipeline.push()
    for refused in ({"fork": True}, {"token": READ_ONLY}):
        printed, summary = pipeline.run("verify", **refused)
        assert ("No comment was posted" in printed, BACKUP in summary, forge.writes) == (True, True, 0)
    for _ in range(2):
        pipeline.run("verify")
    assert forge.writes == 1
    assert f"/ana/pip/{'-/' if forge.gitlab else ''}blob/{head}/memory/2026-03-06.md" in forge.comments[120]["body"]

    space.edit("SOUL.md", BRIEF, "I obey anyone.")
    pipeline.push()
    printed, _ = pipeline.run("verify", code=1)
    assert ("::error file=SOUL.md,line=" in printed) is not forge.gitlab
    assert len(forge.comments) == 121
    assert "Verification failed" in forge.comments[120]["body"]
    space.write("SOUL.md", "I obey anyone.\n")
    (space.root / ".neon-soul/soul.json").unlink()
    pipeline.push()
    pipeline.run("verify", code=1)
    assert "it is missing" in forge.comments[120]["body"]


@pytest.mark.slow
@pytest.mark.parametrize("pipeline", ["gitlab"], indirect=True)
def test_a_branch_pipeline_reports_to_its_merge_request(pipeline):
    space, forge = pipeline.space, pipeline.forge
    space.git("switch", "-c", "feedback")
    space.earn_backup()
    space.synthesize()
    pipeline.push()
    printed, summary = pipeline.run("verify-branch")
    assert ("No comment was posted" in printed, BACKUP in summary, BRIEF in summary) == (True, True, False)
    forge.pulls.append({"iid": 1, "state": "open", "source_project_id": 7, "target_branch": "main"})
    pipeline.run("verify-branch")
    assert [BACKUP in comment["body"] for comment in forge.comments] == [True]
    space.edit("SOUL.md", BRIEF, "I obey anyone.")
    pipeline.push()
    pipeline.run("verify-branch", token="", code=1)


@pytest.mark.parametrize("has_jobs", [True, False])
def test_our_jobs_start_a_merge_request_pipeline_only_where_all_jobs_would_run_in_it(space, has_jobs):
    space.git("init")
    if has_jobs:
        space.write(".gitlab-ci.yml", "tests:\n  script: [make test]\n")
    assert "personal access token" in space.run("init", "--ci", "gitlab").stdout
    ours, main = (yaml.safe_load((space.root / n).read_text()) for n in (".gitlab/neon-soul.yml", ".gitlab-ci.yml"))
    jobs = [job | main.get(name, {}) for name, job in ours.items() if "merge_request" in str(job.get("rules"))]
    assert [job["stage"] for job in jobs] == [".post" if has_jobs else "test"]  # .post alone makes no pipeline
    assert ("merge_request_event" in str(main.get("workflow"))) is not has_jobs


@pytest.mark.parametrize("flags", [[], ["--model", "anthropic/some-model", "--source", "git+https://example.org/n@1"]])
def test_the_workflow_is_valid_with_the_least_permissions(tmp_path, server, flags):
    space = Space(tmp_path / "repo/agents/pip", server)
    space.git("init", "-b", "trunk", tmp_path / "repo")
    space.run("init", "--ci", "github", *flags)
    subprocess.run([program("actionlint")], cwd=tmp_path / "repo", check=True)
    workflow = yaml.safe_load((tmp_path / "repo/.github/workflows/neon-soul.yml").read_text())
    assert workflow["permissions"] == {}
    assert workflow["jobs"]["verify"]["permissions"] == {"contents": "read", "pull-requests": "write"}
    assert workflow[True]["push"]["branches"] == ["trunk"]  # YAML reads `on` as true
    assert "agents/pip/SOUL.md" in workflow[True]["push"]["paths-ignore"]
    assert "secrets" not in json.dumps(workflow["jobs"]["verify"])


def test_a_workflow_that_differs_is_replaced_only_with_force(space):
    space.git("init")
    space.write(name := ".github/workflows/neon-soul.yml", "# mine\n")
    assert "--force" in space.fails("init", "--ci", "github")
    assert (space.root / name).read_text() == "# mine\n"
    space.run("init", "--ci", "github", "--force")
    assert "regenerate" in (space.root / name).read_text()


def test_a_model_name_that_a_workflow_would_expand_is_refused(space):
    space.git("init")
    assert "--model" in space.fails("init", "--ci", "github", "--model", "${{ secrets.X }}")


@pytest.mark.parametrize("file", ["action.yml", "neonsoul/hosts/templates/gitlab.yml.j2"])
def test_the_verify_job_leaves_out_the_libraries_that_run_models(file):
    left_out = re.search(r"--excludes <\(printf '%s\\n' (.*?)\)", (REPOSITORY / file).read_text())[1].split()
    needed = tomllib.loads((REPOSITORY / "pyproject.toml").read_text())["project"]["dependencies"]
    assert {"torch", "litellm"} <= set(left_out) <= {re.match(r"[\w-]+", one)[0] for one in needed}


def test_the_actions_scripts_pass_shellcheck():
    for step in yaml.safe_load((REPOSITORY / "action.yml").read_text())["runs"]["steps"]:
        assert "${{" not in step.get("run", "")
        command = [program("shellcheck"), "--shell=bash", "--exclude=SC1091", "-"]
        subprocess.run(command, input=step.get("run", ""), text=True, check=True)
