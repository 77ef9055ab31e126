"""Finding what may not be committed, from git and the settings as they are now."""

from neonsoul.core.aliases import is_alias
from neonsoul.core.restrictions import Restrictions
from neonsoul.core.settings import Settings
from neonsoul.core.state import Recipe, State
from neonsoul.run.recipe import Choices
from neonsoul.sources.discover import Listing
from neonsoul.sources.layout import EXCLUDED
from neonsoul.sources.people import NAMING_FILES, stand_ins
from neonsoul.sources.privacy import private_among
from neonsoul.store.workspace import Workspace


def restrictions_on(
    state: State, workspace: Workspace, settings: Settings, choices: Choices, listing: Listing
) -> Restrictions:
    """For the listed sources, and for any other that the state names."""
    listed, files = {source.name: source.private for source in listing.sources}, state.files
    unlisted = [name for name in files if name not in listed and not is_alias(name)]
    excluded = {name for name in unlisted if settings.excludes(name) or listing.skipped.get(name) == EXCLUDED}
    if choices.consent.quote_private:
        return Restrictions(excluded=frozenset(excluded))
    naming = [name for name in NAMING_FILES if (workspace.root / name).exists()]
    folders = [name for name in choices.recipe.memory if name not in Recipe().memory]
    public = [name for name in unlisted if not files[name] and not listing.is_missing(name)]
    asked = [*public, *(name for name in naming if name not in listed), *folders]
    private = private_among(workspace, asked) | {name for name, is_private in listed.items() if is_private}
    return Restrictions(
        frozenset(private),
        frozenset(excluded),
        tuple(name for name in folders if name in private or is_alias(name)),
        stand_ins(workspace, (name for name in naming if name in private or settings.excludes(name))),
    )
