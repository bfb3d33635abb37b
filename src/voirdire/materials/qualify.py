"""What qualifies a pair before it is judged: the overlap gate and the landmark audit."""

import regex

from voirdire.design.load import DESIGN_FILE
from voirdire.errors import BadInput, Refused, did_you_mean
from voirdire.exact import Json
from voirdire.materials.landmarks import APOSTROPHES, DOUBLE_QUOTES, nearest, occurrences
from voirdire.materials.overlap import overlap
from voirdire.materials.rows import read_segments
from voirdire.materials.shelf import Shelf
from voirdire.materials.tables import column_name

_PLAIN_QUOTES = str.maketrans(dict.fromkeys(DOUBLE_QUOTES, '"') | dict.fromkeys(APOSTROPHES, "'"))


def overlap_gate(name: str, shelf: Shelf) -> Json:
    """The overlap with each comparator. Past the gate's limit, the build is refused."""
    gate, place = shelf.design.overlaps[name], f"{DESIGN_FILE}: overlaps.{name}"
    measured: Json = {}
    for comparator in gate.against:
        found = overlap(_whole(comparator, shelf, place), _whole(gate.text, shelf, place), gate.n)
        blind = shelf.spec(comparator).blind or shelf.spec(gate.text).blind
        if found.shared > gate.max_shared:
            raise Refused(
                f'{place}: "{gate.text}" and "{comparator}" share {found.shared} runs of {gate.n} tokens, and the gate '
                f"allows {gate.max_shared}. The longest has {found.longest_run}"
                + ("." if blind else f': "{found.run[:200]}".')
            )
        measured[comparator] = {
            "shared": found.shared,
            "longest_run": found.longest_run,
            "run": None if blind else found.run,
            "content_words": found.content_words,
        }
    return measured


def _whole(name: str, shelf: Shelf, place: str) -> str:
    segments, _, column = name.partition(".")
    if segments not in shelf.design.segments:
        return shelf.passage(name)
    read_segments(segments, shelf)
    loci = shelf.logs["segments"][segments]["loci"]
    if column_name(column) not in loci[0]:
        raise BadInput(f'{place}: there is no column "{column}". {did_you_mean(column, loci[0])}')
    return " ".join(locus[column_name(column)] for locus in loci)


def landmark_audit(name: str, shelf: Shelf) -> Json:
    """For each translation, the facts that it matches, and those that it misses with their rulings."""
    audit = shelf.design.landmark_audits[name]
    source = shelf.passage(audit.source) if audit.source else None
    for fact_name, fact in audit.facts.items():
        if source and fact.source and not occurrences(fact.source, source):
            place = f"{DESIGN_FILE}: landmark_audits.{name}.facts.{fact_name}.source"
            raise BadInput(f'{place}: "{fact.source}" does not occur in the source.{nearest(fact.source, source)}')
    results: Json = {}
    for translation in audit.translations:
        passage = shelf.passage(translation).translate(_PLAIN_QUOTES)
        flags = {
            fact_name: ruling.model_dump() if (ruling := fact.adjudications.get(translation)) else None
            for fact_name, fact in audit.facts.items()
            if not regex.search(fact.pattern.translate(_PLAIN_QUOTES), passage, regex.IGNORECASE)
        }
        results[translation] = {"matched": len(audit.facts) - len(flags), "facts": len(audit.facts), "flags": flags}
    return results
