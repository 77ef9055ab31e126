"""PROVENANCE.md: the whole chain from lines to axioms. It is committed, so it quotes nothing private."""

from pathlib import Path

from neonsoul.core.state import State
from neonsoul.render.explain import DISCOUNTS
from neonsoul.render.markdown import fragment, href, templates
from neonsoul.render.views import Evidence, audit_of
from neonsoul.store.state_files import public
from neonsoul.store.workspace import FOLDER, REPORT
from neonsoul.synthesis.converge import converge


def render_provenance(state: State, root: Path) -> str:
    state = public(state)
    audit = audit_of(state, converge(state))
    origin = (root / FOLDER / REPORT).as_posix()

    def link(evidence: Evidence) -> str:
        return href((root / evidence.file).as_posix(), origin) + fragment(evidence.line, evidence.end_line)

    texts = {axiom.id: axiom.text for axiom in audit.axioms}
    template = templates().get_template("provenance.md.j2")
    return template.render(audit=audit, m=audit.metrics, link=link, texts=texts, discounts=DISCOUNTS)
