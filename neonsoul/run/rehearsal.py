"""`--dry-run`: read, estimate, and write nothing, not even a cache or a lock."""

from neonsoul.core.progress import Progress
from neonsoul.core.state import AGENT, LOCAL
from neonsoul.engines.llm.estimate import estimate
from neonsoul.engines.llm.library import price
from neonsoul.engines.protocol import Usage
from neonsoul.run.engine import worth_asking
from neonsoul.run.intake import take_in
from neonsoul.run.publish import writable_soul
from neonsoul.run.result import Estimate, Result, result_of
from neonsoul.run.survey import Survey


def rehearse(survey: Survey, progress: Progress) -> Result:
    writable_soul(survey)
    intake, model = take_in(survey, progress), survey.choices.judge
    asked = worth_asking(survey, intake.people, intake.new)
    spend = Usage() if model == LOCAL else estimate(asked, intake.people, survey.options.limits.batch_size)
    cost = (
        None
        if model == AGENT
        else price(model, spend.prompt_tokens, spend.completion_tokens)
        if spend.requests
        else 0.0
    )
    return result_of(
        survey,
        "dry-run",
        survey.state,
        usage=Usage(screened_out=len(intake.new) - len(asked)),
        new_passages=len(intake.new),
        estimate=Estimate(
            requests=spend.requests,
            prompt_tokens=spend.prompt_tokens,
            completion_tokens=spend.completion_tokens,
            cost_usd=cost,
        ),
        warnings=intake.warnings,
    )
