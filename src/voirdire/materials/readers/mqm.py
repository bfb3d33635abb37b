"""WMT's MQM ratings, which have a row for each error that a rater marked."""

import re
from collections import defaultdict
from collections.abc import Collection
from dataclasses import replace
from decimal import Decimal

from voirdire.errors import BadInput
from voirdire.materials.sheet import Line, Sheet, from_records

MQM = "MQM"
_COLUMNS = {"system", "rater", "source", "target", "category", "severity"}
_SEGMENTS = ("seg_id", "globalsegid")
_WEIGHTS = {"major": Decimal(5), "minor": Decimal(1), "neutral": Decimal(0), "no-error": Decimal(0)}
_MINOR_PUNCTUATION, _NON_TRANSLATION = Decimal("0.1"), Decimal(25)


def is_mqm(columns: Collection[str]) -> bool:
    return _COLUMNS.issubset(columns) and any(each in columns for each in _SEGMENTS)


def weighed(sheet: Sheet) -> Sheet:
    """A row for each system and segment. Under `mqm` is the weight of its errors, as a mean over its raters."""
    segment = next(each for each in _SEGMENTS if each in sheet.columns)
    # Some years number the segments of each document from 1.
    places = {(cells.get("doc", ""), cells[segment].strip()) for _, cells in sheet.lines}
    by_document = len(places) > len({number for _, number in places})
    errors: defaultdict[tuple[str, str], list[Line]] = defaultdict(list)
    for line in sheet.lines:
        prefix = f"{line.cells['doc']}:" if by_document else ""
        errors[prefix + line.cells[segment].strip(), line.cells["system"].strip()].append(line)
    sources, rows = dict[str, str](), []
    for (name, system), lines in errors.items():
        number, cells = lines[0]
        total = sum((_weight(line, sheet.file) for line in lines), Decimal(0))
        mean = total / len({line.cells["rater"].strip() for line in lines})
        row = {"id": name, "system": system, "source": sources.setdefault(name, _unmarked(cells["source"]))}
        row |= {"text": _unmarked(cells["target"]), "mqm": f"{round(mean, 6).normalize():f}"}
        rows.append((number, row | ({"doc": cells["doc"]} if "doc" in cells else {})))
    return replace(from_records(rows, sheet.file), maker=MQM, is_long=True)


def _unmarked(text: str) -> str:
    """The marks would show a juror where the errors are."""
    return re.sub("</?v>", "", text).strip()


def _weight(line: Line, file: str) -> Decimal:
    category, severity = (line.cells[column].strip().lower() for column in ("category", "severity"))
    if severity not in _WEIGHTS:
        raise BadInput(
            f'{file}, line {line.number}: the severity "{line.cells["severity"]}" has no weight. '
            f"It is one of {', '.join(_WEIGHTS)}."
        )
    if category.startswith("non-translation"):
        return _NON_TRANSLATION
    return _MINOR_PUNCTUATION if (category, severity) == ("fluency/punctuation", "minor") else _WEIGHTS[severity]
