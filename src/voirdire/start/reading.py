"""What `init` took each column for, what it will ask the jurors, and what it left out."""

from collections.abc import Iterator
from fnmatch import fnmatchcase

from voirdire.materials.lexicon import language_code, lexicon
from voirdire.materials.readers.mqm import MQM
from voirdire.start.columns import likely_labels, why_not_judged
from voirdire.start.language import UNKNOWN
from voirdire.start.writer import Writer

_EDITS = {"neutral": "harmless edit (sham)", "negation": "negation", "capitalised_names": "swapped name"}


def reading_notes(writer: Writer) -> list[str]:
    roles = _roles(writer)
    read_as = f" as {writer.table.sheet.maker}" if writer.table.sheet.maker else ""
    return [
        f"{writer.table.sheet.file} is read{read_as or ' so'}:",
        *(f"  {role}: {columns}" for role, columns in roles.items() if columns),
        *(f"  Left out, {why}: {', '.join(columns)}" for why, columns in _left_out(writer).items()),
        *_advice(writer),
        "The jurors get your own prompt."
        if writer.request.prompt
        else (
            "The jurors are asked: "
            f'"{writer.question}"{"" if writer.request.question else " To change that, give --question."}'
        ),
        *(_languages(writer) if writer.plants_errors else ()),
    ]


def _written(writer: Writer, column: str | None) -> str:
    """As the user's file has it."""
    table = writer.table
    if not column or (column not in table.columns and "*" not in column):
        return ""
    renamed = {str(role): name for role, name in table.spec.columns.items() if name not in table.columns}
    return renamed.get(column) or table.sheet.headers.get(
        column, column.removesuffix("_*") if table.sheet.systems else column
    )


def _roles(writer: Writer) -> dict[str, str]:
    table, people = writer.table, writer.people
    labels = ", ".join(_written(writer, each) for each in writer.labels.raters) if people else ""
    if labels and table.sheet.maker == MQM:
        labels = "the weight of each segment's errors, where lower is better"
    judged = table.names[:1] if writer.kind == "calibrate" and not people else table.names
    by = table.spec.columns.get("system")
    return {
        "Source, which jurors see": _written(writer, table.source),
        "Texts to judge": ", ".join(judged) + (f" (from {table.spec.columns['text']}, by {by})" if by else ""),
        "People's labels": labels,
        "Shown in your prompt": ", ".join(_written(writer, each) for each in _in_prompt(writer)),
        "Id": _written(writer, "id"),
        "Cluster": _written(writer, "cluster"),
        "Ranked apart by": _written(writer, table.group) if writer.kind == "rank" and len(writer.groups) > 1 else "",
        "Language": _written(writer, table.language_column) if writer.plants_errors else "",
        "Agreement is also given by": ", ".join(people.get("by", [])),
    }


def _in_prompt(writer: Writer) -> list[str]:
    templates = " ".join(writer.own_prompt.keys.get(part, "") for part in ("system", "user"))
    shown = (writer.table.source, *writer.table.candidates)
    return [column for column in writer.table.columns if f"{{{{ {column} }}}}" in templates and column not in shown]


def _left_out(writer: Writer) -> dict[str, list[str]]:
    table, people = writer.table, writer.people
    used = {"id", "cluster", table.source, *table.candidates, *_in_prompt(writer), *people.get("by", [])}
    used |= {table.group} if writer.kind == "rank" else set()
    used |= {table.language_column} if writer.plants_errors else set()
    read = [*(writer.labels.raters if people else []), *(each.get("column", "") for each in writer.jurors.values())]
    left: dict[str, list[str]] = {}
    if writer.kind == "calibrate" and not people and table.names[1:]:
        left["as errors are planted in one column"] = table.names[1:]
    for column in table.columns:
        if column not in used and not any(fnmatchcase(column, pattern) for pattern in read):
            name = next(
                (column.removesuffix(f"_{each}") for each in table.sheet.systems if column.endswith(f"_{each}")), None
            )
            names = left.setdefault(_why(writer, column), [])
            names += [each for each in [name or _written(writer, column)] if each not in names]
    return left


def _why(writer: Writer, column: str) -> str:
    table = writer.table
    if any(fnmatchcase(column, pattern) for pattern in table.labels):
        return "as this question cannot use these labels (first see whether the judge agrees with them, by --ask agree)"
    if likely_labels(table.sheet, column):
        return "but if these are people's labels, give --column expected=NAME"
    if table.sheet.systems and column not in table.sheet.systems:
        return "as only the systems' texts are judged"
    reason = why_not_judged(table.sheet, column, writer.request.single)
    return f"as {reason} (to judge one, give --candidate)" if reason else "as other texts were chosen"


def _advice(writer: Writer) -> Iterator[str]:
    table = writer.table
    if not table.source and len(table.columns) > len(table.candidates):
        yield "Jurors see NO SOURCE. If a column is it, say so with --source."
    if "doc" in table.columns and "cluster" not in table.columns:
        yield "Rows count as independent. To count documents instead, give --column cluster=doc."


def _languages(writer: Writer) -> Iterator[str]:
    table = writer.table
    stated = {writer.language} if writer.kind != "rank" else set(writer.languages.values())
    codes = {
        code
        for each in stated
        for code in ({language_code(line.cells[each]) for line in table.lines} if each in table.columns else [each])
    }
    for code in sorted(codes):
        kinds = [
            edit
            for key, edit in _EDITS.items()
            if code not in lexicon()[key] and (key != "neutral" or writer.kind == "calibrate")
        ]
        language = "The texts' language was not recognised" if code == UNKNOWN else f"The texts' language is {code}"
        yield f"{language}, so no {' and no '.join(kinds)} is planted." if kinds else f"{language}."
    if writer.kind == "calibrate" and codes & lexicon()["neutral"].keys() and "sham" not in writer.calibration_sizes:
        yield "Too few of the texts allow a harmless edit (sham) that is safe, so that check is left out."
