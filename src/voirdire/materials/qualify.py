"""What qualifies a pair before it is judged: the overlap gate and the landmark audit."""

import regex

from voirdire.design.load import DESIGN_FILE
from voirdire.errors import BadInput, Refused, did_you_mean
from voirdire.materials.landmarks import APOSTROPHES, DOUBLE_QUOTES, nearest, occurrences
from voirdire.materials.log import LandmarkLog, OverlapLog
from voirdire.materials.overlap import overlap
from voirdire.materials.rows import read_segments
from voirdire.materials.sheet import column_name
from voirdire.materials.sources import Sources

_PLAIN_QUOTES = str.maketrans(dict.fromkeys(DOUBLE_QUOTES, '"') | dict.fromkeys(APOSTROPHES, "'"))


def overlap_gate(name: str, sources: Sources) -> dict[str, OverlapLog]:
    """The overlap with each comparator. Past the gate's limit, the build is refused."""
    gate, place = sources.design.overlaps[name], f"{DESIGN_FILE}: overlaps.{name}"
    measured = {}
    for comparator in gate.against:
        found = overlap(_whole(comparator, sources, place), _whole(gate.text, sources, place), gate.n)
        blind = sources.spec(comparator).blind or sources.spec(gate.text).blind
        if found.shared > gate.max_shared:
            raise Refused(
                f'{place}: "{gate.text}" and "{comparator}" share {found.shared} runs of {gate.n} tokens, and the gate '
                f"allows {gate.max_shared}. The longest has {found.longest_run}"
                + ("." if blind else f': "{found.run[:200]}".')
            )
        measured[comparator] = OverlapLog(
            found.shared, found.longest_run, None if blind else found.run, found.content_words
        )
    return measured


def _whole(name: str, sources: Sources, place: str) -> str:
    segments, _, column = name.partition(".")
    if segments not in sources.design.segments:
        return sources.passage(name)
    read_segments(segments, sources)
    loci = sources.log.segments[segments].loci
    if column_name(column) not in loci[0]:
        raise BadInput(f'{place}: there is no column "{column}". {did_you_mean(column, loci[0])}')
    return " ".join(locus[column_name(column)] for locus in loci)


def landmark_audit(name: str, sources: Sources) -> dict[str, LandmarkLog]:
    """For each translation, the facts that it matches, and those that it misses with their rulings."""
    audit = sources.design.landmark_audits[name]
    source = sources.passage(audit.source) if audit.source else None
    for fact_name, fact in audit.facts.items():
        if source and fact.source and not occurrences(fact.source, source):
            place = f"{DESIGN_FILE}: landmark_audits.{name}.facts.{fact_name}.source"
            raise BadInput(f'{place}: "{fact.source}" does not occur in the source.{nearest(fact.source, source)}')
    results = {}
    for translation in audit.translations:
        passage = sources.passage(translation).translate(_PLAIN_QUOTES)
        flags = {
            fact_name: fact.adjudications.get(translation)
            for fact_name, fact in audit.facts.items()
            if not regex.search(fact.pattern.translate(_PLAIN_QUOTES), passage, regex.IGNORECASE)
        }
        results[translation] = LandmarkLog(len(audit.facts) - len(flags), len(audit.facts), flags)
    return results
