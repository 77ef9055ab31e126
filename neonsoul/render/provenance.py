"""PROVENANCE.md: the whole chain from lines to axioms. It is committed, so it quotes nothing private."""

from pathlib import Path

from neonsoul.core.aliases import is_alias
from neonsoul.core.state import State
from neonsoul.render.explain import DISCOUNTS
from neonsoul.render.markdown import fragment, href, templates
from neonsoul.render.views import Evidence, audit_of
from neonsoul.store.state_files import public
from neonsoul.store.workspace import FOLDER, REPORT
from neonsoul.synthesis.converge import converge


def render_provenance(state: State, root: Path) -> str:
    state = public(state)
    soul = converge(state)
    audit = audit_of(state, soul)
    linked_here = {statement.principle.id for statement in soul.statements if is_alias(statement.source.place.file)}
    origin = (root / FOLDER / REPORT).as_posix()

    def link(evidence: Evidence) -> str:
        if is_alias(evidence.file):
            return ""
        return href((root / evidence.file).as_posix(), origin) + fragment(evidence.line, evidence.end_line)

    texts = {axiom.id: axiom.text for axiom in audit.axioms}
    template = templates().get_template("provenance.md.j2")
    return template.render(
        audit=audit, m=audit.metrics, link=link, linked_here=linked_here, texts=texts, discounts=DISCOUNTS
    )
