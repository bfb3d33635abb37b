"""An arm's rows, from a table, from segments or from listed passages."""

from voirdire.design.findings import CorrectedRate
from voirdire.design.load import DESIGN_FILE
from voirdire.design.model import Design
from voirdire.design.task import PLACEHOLDER
from voirdire.errors import BadInput, did_you_mean
from voirdire.materials.cells import passage_columns
from voirdire.materials.clean import refuse_scan_artefacts
from voirdire.materials.draw import stratified
from voirdire.materials.item import Origin, Row
from voirdire.materials.log import SegmentsLog
from voirdire.materials.readers.workbook import refuse_errors
from voirdire.materials.segments import chunks, read_loci, segment_rows
from voirdire.materials.sheet import column_name
from voirdire.materials.sources import Sources


def shown_columns(design: Design, pairs: str | None, segments: str | None) -> list[str]:
    """The columns that any arm shows from one table or set of segments. A column called source may be absent."""
    arms = [arm for arm in design.arms.values() if (arm.pairs, arm.segments) == (pairs, segments) and not arm.items]
    columns = [
        column
        for arm in arms
        for column in (*passage_columns(arm, design.task.is_single), arm.source)
        if column != "source"
    ]
    return list(dict.fromkeys(map(column_name, columns)))


def read_segments(name: str, sources: Sources) -> list[Row]:
    logs, spec = sources.log.segments, sources.design.segments[name]
    if name not in logs:
        loci = read_loci(name, sources, shown_columns(sources.design, None, name))
        logs[name] = SegmentsLog(loci, chunks(loci, spec))
    return segment_rows(name, logs[name].loci, spec)


def rows_of_arm(name: str, sources: Sources) -> list[Row]:
    arm = sources.design.arms[name]
    if arm.segments:
        rows = read_segments(arm.segments, sources)
    else:
        rows = _table_rows(arm.pairs, sources) if arm.pairs else _listed_rows(name, sources)
    if not rows:
        raise BadInput(f"{DESIGN_FILE}: segments.{arm.segments}: the rule admits no segment.")
    first_with_id: dict[str, Row] = {}
    for row in rows:
        if (first := first_with_id.setdefault(row.id, row)) is not row:
            raise BadInput(f'{row.place}: the id "{row.id}" is taken, by {first.place}. Give each its own.')
    return rows


def sampled(rows: list[Row], arm: str, design: Design) -> list[Row]:
    if not (sample := design.arms[arm].sample):
        return rows
    if sample.size > len(rows):
        # A successor's size was chosen for another table, and to change it would unregister the findings.
        if design.parent:
            return rows
        raise BadInput(
            f"{DESIGN_FILE}: arms.{arm}.sample: it asks for {sample.size} rows, and {len(rows)} can be used."
        )

    def stratum(row: Row) -> tuple[str, ...]:
        return tuple(value_of(row, field, f"arms.{arm}.sample.by") for field in sample.by)

    # A share of rows would lean to the small clusters, if each gave as many as a large one.
    gives_a_share = any(isinstance(each, CorrectedRate) for each in design.findings.values())
    cluster = None if gives_a_share else lambda row: row.cluster
    return stratified(rows, sample.size, stratum, lambda row: row.id, design.seed, cluster)


def value_of(row: Row, field: str, key: str) -> str:
    values = row.cells | {"id": row.id, "cluster": row.cluster}
    if column_name(field) not in values:
        raise BadInput(f'{DESIGN_FILE}: {key}: there is no column "{field}". {did_you_mean(field, values)}')
    return values[column_name(field)].strip()


def _table_rows(table: str, sources: Sources) -> list[Row]:
    sheet = sources.table(table, shown_columns(sources.design, table, None))
    if sheet.dialect.kind == "xlsx":
        refuse_errors(sheet, shown_in_prompts(sources.design))
    rows, clustered = [], any(cells.get("cluster", "").strip() for _, cells in sheet.lines)
    for position, (number, cells) in enumerate(sheet.lines, 1):
        place = f"{sheet.file}, {'row' if sheet.dialect.kind == 'xlsx' else 'line'} {number}"
        if not (row_id := cells.get("id", str(position)).strip()):
            raise BadInput(f"{place}: the id is blank. Fill it in, or delete the row.")
        if not (cluster := cells["cluster"].strip() if clustered else row_id):
            raise BadInput(f"{place}: the cluster is blank, and other rows have one. Fill it in on every row.")
        rows.append(Row(row_id, cluster, cells, place, Origin(table=table)))
    return rows


def shown_in_prompts(design: Design) -> list[str]:
    templates = [each.preamble for each in design.conditions.values()]
    templates += [each.prompt.system + each.prompt.user for each in design.jurors.values() if each.prompt]
    return PLACEHOLDER.findall(" ".join([design.task.question, design.task.instructions, *templates]))


def _listed_rows(name: str, sources: Sources) -> list[Row]:
    rows = []
    for item in sources.design.arms[name].items:
        place = f'{DESIGN_FILE}: arms.{name}, item "{item.id}"'
        passages = {part: span for part in ("source", "text", "rival") if (span := getattr(item, part))}
        cells = {column_name(field): value for field, value in item.fields.items()}
        for part, span in passages.items():
            cells[part] = sources.passage(span)
            refuse_scan_artefacts(
                cells[part], sources.spec(span).hyphens, f'{sources.spec(span).file}, passage "{span}"'
            )
        origin = Origin(passages=passages, edits=item.edits or None)
        rows.append(Row(item.id, item.cluster or item.text, cells, place, origin))
    return rows
