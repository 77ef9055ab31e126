"""Choosing the engine of a workspace that has none yet."""

from neonsoul.api.opening import in_workspace
from neonsoul.engines.offers import EngineOffer, find_engines, find_programs_and_keys
from neonsoul.engines.session import cost_of
from neonsoul.soul import config

__all__ = ["EngineOffer", "cost_of", "find_engines", "find_programs_and_keys", "record_engine"]

record_engine = in_workspace(config.record_engine)
