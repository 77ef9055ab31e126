"""Loading litellm so that it reads no .env file, downloads nothing and prints nothing."""

import logging
import os
from functools import cache
from types import ModuleType


@cache
def load_litellm() -> ModuleType:
    os.environ["LITELLM_MODE"] = "PRODUCTION"  # otherwise a workspace's .env could redirect requests
    os.environ.setdefault("LITELLM_LOCAL_MODEL_COST_MAP", "True")
    os.environ.setdefault("LITELLM_OFFLINE_MODE", "true")
    import litellm

    litellm.suppress_debug_info = True
    litellm.disable_hf_tokenizer_download = True
    logging.getLogger("LiteLLM").setLevel(logging.CRITICAL)
    module: ModuleType = litellm
    return module


def price(model: str, prompt_tokens: int, completion_tokens: int) -> float | None:
    """The cost in US dollars by litellm's bundled list, or None for a model that is not on it."""
    prices = load_litellm().model_cost
    entry = prices.get(model) or prices.get(model.partition("/")[2]) or {}
    if "input_cost_per_token" not in entry:
        return None
    cost = prompt_tokens * entry["input_cost_per_token"] + completion_tokens * entry.get("output_cost_per_token", 0)
    return round(float(cost), 4)
