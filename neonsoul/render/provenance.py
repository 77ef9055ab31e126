"""PROVENANCE.md: the whole chain from lines to axioms. It is committed, so it quotes nothing private."""

from pathlib import Path

from neonsoul.render.explain import DISCOUNTS
from neonsoul.render.markdown import fragment, href, templates
from neonsoul.render.views import Audit, Evidence
from neonsoul.store.workspace import FOLDER, REPORT


def render_provenance(audit: Audit, root: Path) -> str:
    origin = (root / FOLDER / REPORT).as_posix()

    def link(evidence: Evidence) -> str:
        return href((root / evidence.file).as_posix(), origin) + fragment(evidence.line, evidence.end_line)

    texts = {axiom.id: axiom.text for axiom in audit.axioms}
    template = templates().get_template("provenance.md.j2")
    return template.render(audit=audit, m=audit.metrics, link=link, texts=texts, discounts=DISCOUNTS)
