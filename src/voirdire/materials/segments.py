"""The segment rule: from aligned loci to rows."""

from itertools import groupby, pairwise

import regex

from voirdire.design.load import DESIGN_FILE
from voirdire.design.materials import Segments
from voirdire.errors import BadInput, did_you_mean
from voirdire.materials.clean import refuse_scan_artefacts
from voirdire.materials.item import Origin, Row
from voirdire.materials.landmarks import locate
from voirdire.materials.log import Chunk, Locus
from voirdire.materials.measure import sentences
from voirdire.materials.sheet import column_name
from voirdire.materials.sources import Sources

_NO = ("", "no", "false", "0")


def read_loci(name: str, sources: Sources, wanted: list[str]) -> list[Locus]:
    spec = sources.design.segments[name]
    wanted = [*wanted, *(spec.differ or ())]
    if spec.table:
        lines = sources.table(spec.table, wanted).lines
        loci = [{column: cell.strip() for column, cell in line.cells.items()} for line in lines]
        return [locus | {"verse": "" if locus.get("verse", "").lower() in _NO else "yes"} for locus in loci]
    columns = {column_name(column): _split(name, sources, column) for column in spec.texts}
    place = f"{DESIGN_FILE}: segments.{name}.texts"
    for column in wanted:
        if column_name(column) not in columns:
            raise BadInput(f'{place}: there is no "{column}". {did_you_mean(column, spec.texts)}')
    if len({len(pieces) for pieces in columns.values()}) > 1:
        counts = ", ".join(f"{column} has {len(pieces)}" for column, pieces in columns.items())
        raise BadInput(f"{place}: the texts are not aligned, as their numbers of loci differ: {counts}.")
    verse = ["yes" if spec.verse and regex.search(spec.verse, piece) else "" for piece in next(iter(columns.values()))]
    return [
        dict(zip([*columns, "verse"], pieces, strict=True)) for pieces in zip(*columns.values(), verse, strict=True)
    ]


def _split(name: str, sources: Sources, column: str) -> list[str]:
    spec = sources.design.segments[name]
    span = spec.texts[column]
    text = sources.passage(span, by_line=spec.split == "line" and not spec.landmarks)
    refuse_scan_artefacts(text, sources.spec(span).hyphens, sources.spec(span).file)
    if spec.landmarks:
        place = f"{DESIGN_FILE}: segments.{name}.landmarks.{column}"
        starts = [locate(landmark, text, place)[0] for landmark in spec.landmarks.get(column, [])]
        if not starts or starts != sorted(set(starts)):
            raise BadInput(f"{place}: list its landmarks, in the order in which they occur.")
        pieces = [text[start:end] for start, end in pairwise([*starts, len(text)])]
    elif spec.split == "sentence":
        pieces = sentences(text)
    else:
        divider = regex.compile("\n" if spec.split == "line" else spec.split)
        pieces = divider.split(text)[:: divider.groups + 1]
    return [piece.strip() for piece in pieces if piece and piece.strip()]


def chunks(loci: list[Locus], spec: Segments) -> list[Chunk]:
    """Every chunk of prose, with its label if it is admitted and with None if not."""
    spans: list[list[int]] = []
    for is_verse, group in groupby(range(len(loci)), lambda index: loci[index]["verse"]):
        stretch = list(group)
        cut = [] if is_verse else [stretch[at : at + spec.size] for at in range(0, len(stretch), spec.size)]
        if cut and len(cut[-1]) < min(spec.min_tail, spec.size):
            tail = cut.pop()
            if cut and len(cut[-1]) + len(tail) <= (spec.max_size or len(loci)):
                cut[-1] += tail
        spans += cut
    columns = [column_name(column) for column in spec.differ or ()]
    listed: list[Chunk] = []
    admitted = 0
    for span in spans:
        differing = sum(len({loci[index][column] for column in columns}) > 1 for index in span)
        label = None
        if differing >= spec.min_differing:
            admitted += 1
            label = f"{spec.label}{admitted:02}"
        listed.append(Chunk(span[0], span[-1] + 1, differing, label))
    return listed


def segment_rows(name: str, loci: list[Locus], spec: Segments) -> list[Row]:
    rows, clustered = [], any(locus.get("cluster") for locus in loci)
    if clustered and not all(locus["cluster"] or locus["verse"] for locus in loci):
        raise BadInput(f"{DESIGN_FILE}: segments.{name}: some loci have no cluster. Fill it in on every row.")
    for chunk in chunks(loci, spec):
        if label := chunk.label:
            members = loci[chunk.start : chunk.end]
            pieces = {column: [locus[column] for locus in members if locus[column]] for column in members[0]}
            cells = {column: ("\n" if column == "source" else spec.join).join(each) for column, each in pieces.items()}
            cells |= {"loci": str(len(members)), "differing": str(chunk.differing)}
            cells |= {
                column: _shared(members, column, name, label)
                for column in ("cluster", "expected")
                if pieces.get(column)
            }
            rows.append(
                Row(
                    label,
                    cells["cluster"] if clustered else label,
                    cells,
                    f"segment {label}",
                    Origin(segments=name),
                    pieces,
                )
            )
    return rows


def _shared(members: list[Locus], column: str, name: str, label: str) -> str:
    first, *others = dict.fromkeys(locus[column] for locus in members if locus[column])
    if others:
        raise BadInput(
            f'{DESIGN_FILE}: segments.{name}: {label} has both "{first}" and "{others[0]}" under {column}. '
            "Put a row that is marked as verse between them, or change the size."
        )
    return first
