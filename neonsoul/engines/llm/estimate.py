"""What a run would ask of a language model, without asking it."""

from collections.abc import Sequence

from neonsoul.core.evidence import Passage, People
from neonsoul.engines.llm.grouping import signals_a_request
from neonsoul.engines.llm.judging import extraction_request, passage_batches
from neonsoul.engines.protocol import Usage
from neonsoul.sources.tokens import count_tokens

# The extraction prompts are counted. The rest is a guess from the recorded run on the demo workspace.
_SIGNAL_SHARE = 0.25  # between the demo workspace (0.43) and a real development log (0.07)
_TOKENS_TO_REPORT_A_SIGNAL = 65
_TOKENS_TO_SHOW_A_SIGNAL = 25
_TOKENS_TO_PLACE_A_SIGNAL = 15
_WORDING_PROMPT, _WORDING_REPLY = 2200, 750


def estimate(passages: Sequence[Passage], people: People, size: int) -> Usage:
    if not passages:
        return Usage()
    prompts = [extraction_request(batch, people).prompt for batch in passage_batches(passages, size)]
    signals = max(1, round(len(passages) * _SIGNAL_SHARE))
    groupings = -(-signals // signals_a_request(size))
    return Usage(
        requests=len(prompts) + groupings + (groupings > 2) + 1,
        prompt_tokens=sum(map(count_tokens, prompts)) + signals * _TOKENS_TO_SHOW_A_SIGNAL + _WORDING_PROMPT,
        completion_tokens=signals * (_TOKENS_TO_REPORT_A_SIGNAL + _TOKENS_TO_PLACE_A_SIGNAL) + _WORDING_REPLY,
    )
