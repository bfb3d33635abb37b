"""Edit files: placing their edits in a passage, and holding them to their operator."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import NamedTuple

from voirdire.design.files import Files
from voirdire.design.materials import Edit, EditFile, Operator
from voirdire.design.validation import validate
from voirdire.errors import BadInput, Refused, did_you_mean
from voirdire.materials.clean import apply, normalise
from voirdire.materials.landmarks import locate
from voirdire.materials.measure import paragraphs, sentences, word_count


class Site(NamedTuple):
    start: int
    end: int
    replace: str
    type: str
    note: str = ""


def edited(passage: str, sites: Iterable[Site]) -> str:
    return apply(passage, [(site.start, site.end, site.replace) for site in sorted(sites)])


def read_edit_file(files: Files, name: str) -> EditFile:
    data = files.toml(name)
    return validate(EditFile, data, {name: data})


def by_item(file: EditFile) -> dict[str, list[tuple[int, Edit]]]:
    """The edits that are not rejected, each with its number in the file, by the row that it names."""
    grouped = defaultdict(list)
    for number, edit in enumerate(file.edit, 1):
        if edit.review != "rejected":
            grouped["".join(edit.item)].append((number, edit))
    return grouped


def place_edits(
    passage: str, edits: Sequence[tuple[int, Edit]], operator: Operator, file: str, normalised: bool
) -> list[Site]:
    """The edits' sites, in textual order."""
    numbered = []
    for number, edit in edits:
        place = f"{file}: edit[{number}]"
        if edit.type not in operator.types:
            raise BadInput(
                f'{place}: the operator has no type "{edit.type}". {did_you_mean(edit.type, operator.types)}'
            )
        start, end = locate(edit.find, passage, place)
        # A replacement in another style of quote or dash would mark the edited passage.
        replacement = normalise(f"|{edit.replace}|")[1:-1] if normalised else edit.replace
        if replacement == passage[start:end] or edit.replace == edit.find:
            raise BadInput(f"{place}: it changes nothing.")
        numbered.append((Site(start, end, replacement, edit.type, edit.note), number))
    numbered.sort()
    for (one, one_number), (other, other_number) in pairwise(numbered):
        if other.start < one.end:
            raise BadInput(f"{file}: edit[{one_number}] and edit[{other_number}] overlap. Join them, or shorten one.")
    return [site for site, _ in numbered]


def hold_to_catalogue(sites: Sequence[Site], operator: Operator, place: str) -> None:
    if operator.sites and len(sites) != operator.sites:
        raise Refused(f"{place}: it has {len(sites)} edits, and its operator requires {operator.sites}.")
    counts = Counter(site.type for site in sites)
    for kind in operator.types:
        if counts[kind] < operator.min_per_type:
            raise Refused(
                f"{place}: it has {counts[kind]} {kind} edits; its operator requires {operator.min_per_type}."
            )


def changed_count(text: str, rival: str) -> str | None:
    """Which count a sham has changed, if any."""
    for unit, before, after in zip(("word", "sentence", "paragraph"), _counts(text), _counts(rival), strict=True):
        if before != after:
            return f"a sham must keep the {unit} count, and this one takes it from {before} to {after}"
    return None


def _counts(passage: str) -> tuple[int, int, int]:
    return word_count(passage), len(sentences(passage)), len(paragraphs(passage))
