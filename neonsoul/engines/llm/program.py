"""The user's own agent program as a completion engine: how it is started, bounded and ended, and its faults."""

import os
import re
import shutil
import signal
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from errno import E2BIG
from pathlib import Path
from typing import ClassVar

from neonsoul.core.errors import EngineError, LimitError
from neonsoul.core.vocabulary import REQUEST_TAG
from neonsoul.engines.llm.budget import RESUME
from neonsoul.engines.llm.client import FALLBACK, Request
from neonsoul.engines.llm.provider import DECLINED
from neonsoul.engines.llm.transport import Completion, DeclinedError, TryAgainError, brief

SYSTEM = "You answer one request with one JSON object. You have no tools."
_TOO_OLD = re.compile(
    r"unknown (?:option|command|feature)|un(?:expected|recognized) (?:argument|subcommand)|invalid choice"
)
_LOGGED_OUT = re.compile(
    r"not (?:logged|signed) in|/login|login expired|\b40[13]\b|unauthori[sz]ed|authenticat|api[ _-]?key|credentials"
    r"|no \w* ?provider"
)
_OVER_LIMIT = re.compile(r"hit your .*limit|usage limit|rate[ _-]?limit|(?<!\d,)\b4(?:29|02)\b|credit balance|quota")
_NO_WHOLE_REPLY = re.compile(
    r"output token maximum|reason: max_output_tokens|output length limit|declined to respond|safety filter"
    r'|no text output returned .* model "[^"]*"\.'  # OpenClaw gives any other cause before the full stop
)


class Program:
    """A subclass gives one program's command line, and reads its output. Its login stays its own affair."""

    name: ClassVar[str]
    login: ClassVar[str]  # the command that signs in
    variables: ClassVar[Mapping[str, str]] = {}
    unset: ClassVar[tuple[str, ...]] = ()

    def __init__(self, model: str, timeout: float) -> None:
        self.model_flag = [f"--model={model}"] if model else []
        self._timeout = timeout
        self._path = ""
        self._running: set[subprocess.Popen[str]] = set()

    def learn(self, folder: Path) -> None:
        """Ask the installed release what it needs to be told. Called once."""

    def answer(self, prompt: str, request: Request, folder: Path) -> Completion:
        """`folder` is for this request's files. The program starts in an empty one inside it."""
        raise NotImplementedError

    def prepare(self) -> None:
        if self._path:
            return
        if not (path := shutil.which(self.name)):
            raise EngineError(f"`{self.name}` is not on the PATH; install it, or {FALLBACK}")
        self._path = str(Path(path).absolute())
        with tempfile.TemporaryDirectory(prefix="neon-soul-") as folder:
            try:
                self.learn(Path(folder))
            except (TryAgainError, DeclinedError, ValueError, LookupError) as error:
                raise EngineError(f"`{self.name}` does not work as expected ({brief(error)}); update it") from None

    def complete(self, prompt: str, request: Request) -> Completion:
        # Memory stands only inside JSON strings, where an escape means the same and names no file or skill.
        prompt = prompt.replace("@", "\\u0040").replace("$", "\\u0024")
        with tempfile.TemporaryDirectory(prefix="neon-soul-", ignore_cleanup_errors=True) as folder:
            return self.answer(f"<{REQUEST_TAG}>\n{prompt}</{REQUEST_TAG}>", request, Path(folder))

    def abandon(self) -> None:
        for process in list(self._running):
            _end(process)

    def run(self, arguments: Sequence[str], folder: Path, given: str = "") -> subprocess.CompletedProcess[str]:
        (empty := folder / "empty").mkdir(exist_ok=True)
        environment = {name: value for name, value in os.environ.items() if name not in self.unset}
        environment |= {**self.variables, "PWD": str(empty), "NEON_SOUL_IN_JOB": "1", "NO_COLOR": "1"}
        try:
            process = subprocess.Popen(
                [self._path, *arguments],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                cwd=empty,
                env=environment,
                encoding="utf-8",
                errors="replace",
                start_new_session=True,  # so that its children can be ended with it
            )
        except OSError as error:
            if error.errno == E2BIG:
                raise DeclinedError("the request is too long for a command line") from None
            raise EngineError(f"`{self.name}` can't be started ({error.strerror}); install it again") from None
        self._running.add(process)
        with process:
            try:
                out, err = process.communicate(given, self._timeout)
                return subprocess.CompletedProcess(arguments, process.returncode, out, err)
            except subprocess.TimeoutExpired:
                raise TryAgainError(f"it gave no answer within --timeout {self._timeout:g}", 0) from None
            finally:
                _end(process)
                self._running.discard(process)

    def output(self, arguments: Sequence[str], folder: Path) -> str:
        """Of a command that has to succeed."""
        if (done := self.run(arguments, folder)).returncode:
            raise self.fault(done.stderr or done.stdout)
        return done.stdout

    def fault(self, said: str) -> Exception:
        """What a failed run calls for. The program has made its own retries by then."""
        lower, quoted = said.lower(), brief(said.strip()[-400:]) or "it said nothing"
        if _TOO_OLD.search(lower):
            return EngineError(f"`{self.name}` is too old ({quoted}); update it, and {RESUME}")
        if _OVER_LIMIT.search(lower):
            return LimitError(f"`{self.name}` is over its limit ({quoted}); when that lifts, {RESUME}")
        if DECLINED.search(lower) or _NO_WHOLE_REPLY.search(lower):
            return DeclinedError(quoted)
        if _LOGGED_OUT.search(lower):
            return EngineError(f"`{self.name}` is not logged in ({quoted}); run `{self.login}`, and {RESUME}")
        return EngineError(f"`{self.name}` failed ({quoted}); once that is put right, {RESUME}")


def _end(process: subprocess.Popen[str]) -> None:
    if process.returncode is not None:
        return
    with suppress(OSError):
        if os.name == "posix":
            os.killpg(process.pid, signal.SIGKILL)
        else:
            process.kill()
