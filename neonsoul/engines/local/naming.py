"""Finding the member whose own words say what a cluster shares."""

from neonsoul.core.evidence import Principle, Signal
from neonsoul.core.vocabulary import Stance
from neonsoul.engines.local.catalogue import catalogue
from neonsoul.engines.local.gathering import Cluster
from neonsoul.engines.local.rules.finding import WIDENS_AT
from neonsoul.engines.local.rules.reader import RuleReader
from neonsoul.engines.local.senses import Senses, unit
from neonsoul.engines.protocol import Group, Member

_TRIED = 4  # sentences
_FITS = 0.3  # a sentence's cosine with the centre of the other members, from which it speaks for them


def named(
    senses: Senses, reader: RuleReader, cluster: Cluster, members: tuple[Member, ...], taken: set[str]
) -> Group | None:
    """The cluster under a text of its own. A text whose key is taken would merge it into another principle."""
    listed = {member.signal for member in members if member.stance is Stance.ASSERT}
    support = [signal for signal in cluster.members if signal.key in listed]
    usable = [s for s in support if not (s.force or s.recital) and Principle.key_of(s.own_words) not in taken]
    if not usable:
        return None
    usable.sort(key=lambda s: (not s.lesson, s.private, not cluster.members[s].sure, -cluster.certainty.get(s, 0)))
    source, speaks = _spokesman(senses, usable, support) if cluster.sure else (usable[0], False)
    return Group(
        source.own_words,
        catalogue().dimension(unit(senses.vectors([signal.text for signal in support]).mean(0))),
        members,
        source=source.key,
        quoted=True,
        unsure=not speaks,
        widens=speaks and reader.read_signals([source])[source.key].widens >= WIDENS_AT,
    )


def _spokesman(senses: Senses, usable: list[Signal], support: list[Signal]) -> tuple[Signal, bool]:
    """The member whose sentence lies nearest to the others, public if one will do, and whether it is near enough."""
    vectors = dict(zip(support, senses.vectors([signal.text for signal in support]), strict=True))
    tried = [signal for signal in usable if signal.lesson][:_TRIED]
    fits = {
        signal: float(unit(sum(vectors.values()) - vectors[signal]) @ vector)
        for signal, vector in zip(tried, senses.vectors([signal.lesson for signal in tried]), strict=True)
    }
    fitting = sorted((signal for signal in tried if fits[signal] >= _FITS), key=lambda s: (s.private, -fits[s]))
    return (fitting[0], True) if fitting else (usable[0], False)
