"""Finding the member whose own words say what a cluster shares."""

from neonsoul.core.evidence import SURE_FORCE, People, Principle, Signal
from neonsoul.core.vocabulary import Stance
from neonsoul.engines.local.catalogue import catalogue
from neonsoul.engines.local.gathering import Cluster
from neonsoul.engines.local.judging import strengths
from neonsoul.engines.local.rules.finding import WIDENS_AT
from neonsoul.engines.local.rules.reader import RuleReader
from neonsoul.engines.local.senses import Senses, unit
from neonsoul.engines.protocol import Group

_TRIED = 5  # sentences
_LESSON = 0.5  # the strength as a signal that a sentence must have on its own, or it is a mere part of the story
_FITS = 0.25  # a sentence's cosine with the centre of the other members, from which it speaks for them


def spokesman(senses: Senses, cluster: Cluster) -> Signal | None:
    """The member whose sentence says what the others show: a public one, the owner's, then the nearest."""
    support = [signal for signal in cluster.certainty if cluster.members[signal].stance is Stance.ASSERT]
    worded = (signal for signal in support if signal.lesson and not signal.recital)
    tried = sorted(worded, key=lambda signal: (not signal.force, -cluster.certainty[signal]))[:_TRIED]
    lessons = [signal.lesson for signal in tried]
    vectors = dict(zip(support, senses.vectors([signal.text for signal in support]), strict=True))
    readings = zip(tried, senses.vectors(lessons), strengths(lessons, senses.odds(lessons), People()), strict=True)
    fits = {
        signal: float(unit(sum(vectors.values()) - vectors[signal]) @ vector)
        for signal, vector, strength in readings
        if strength >= _LESSON or signal.force >= SURE_FORCE
    }
    fitting = (signal for signal, fit in fits.items() if fit >= _FITS)
    return min(fitting, key=lambda signal: (signal.private, signal.force < SURE_FORCE, -fits[signal]), default=None)


def named(
    senses: Senses, reader: RuleReader, cluster: Cluster, speaker: Signal | None, taken: set[str]
) -> Group | None:
    """The cluster as a principle of its own. Without a `speaker` it is only a candidate, under its best member's words.

    A text whose key is taken would merge it into another principle.
    """
    support = [signal for signal, member in cluster.members.items() if member.stance is Stance.ASSERT]
    usable = [s for s in support if not (s.force or s.recital) and Principle.key_of(s.own_words) not in taken]
    if not usable:
        return None
    sure = speaker in usable
    source = min(usable, key=lambda s: (s != speaker, not s.lesson, s.private, -cluster.certainty.get(s, 0)))
    return Group(
        source.own_words,
        catalogue().dimension(unit(senses.vectors([signal.text for signal in support]).mean(0))),
        cluster.sure_members if sure else tuple(cluster.members.values()),
        source=source.key,
        quoted=True,
        unsure=not sure,
        widens=sure and reader.read_signals([source])[source.key].widens >= WIDENS_AT,
    )
