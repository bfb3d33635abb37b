"""Giving columns their roles, joining files, and making a long table wide."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from voirdire.errors import BadInput
from voirdire.materials.cells import read_number, read_pass_or_fail
from voirdire.materials.readers.aligned import names_of
from voirdire.materials.sheet import CONVERTED, Line, Sheet, column_name, from_records, one_spelling

_SLOTS = {"1": 0, "a": 0, "first": 0, "left": 0, "2": 1, "b": 1, "second": 1, "right": 1}


def renamed(sheet: Sheet, roles: Mapping[str, str]) -> Sheet:
    """Each column under its role. One that had that name before is left out."""
    if all(role == name for role, name in roles.items()):
        return sheet
    origins = {name: name for name in sheet.columns if name not in roles.values()} | dict(roles)
    lines = [Line(number, {role: cells[name] for role, name in origins.items()}) for number, cells in sheet.lines]
    headers = {role: role if role in roles else sheet.headers[role] for role in origins}
    return replace(sheet, headers=headers, lines=lines, dialect=CONVERTED)


def slot_of(label: str) -> int | None:
    """Which of two texts a label such as 1, B or model_a names."""
    return _SLOTS.get(re.split(r"[\W_]+", label.strip().lower().removesuffix(".0").strip("()"))[-1])


def with_named_choices(sheet: Sheet, pair: tuple[str, str]) -> Sheet:
    """People's choices as the names of the two columns, in place of their positions."""

    def named(cell: str) -> str:
        if column_name(cell) in pair:
            return cell
        if (slot := slot_of(cell)) is not None:
            return pair[slot]
        return "tie" if cell.strip().lower().startswith(("tie", "draw", "both")) else cell

    lines = [Line(number, cells | {"expected": named(cells["expected"])}) for number, cells in sheet.lines]
    return replace(sheet, lines=lines, dialect=CONVERTED)


def joined(sheets: Sequence[Sheet]) -> Sheet:
    """Files with a text each for the same rows are a system each. Any others are parts of one table."""
    first = sheets[0]
    if odd := next((each for each in sheets if ("text" in each.columns) != ("text" in first.columns)), None):
        raise BadInput(f"{first.file} and {odd.file} have different columns. Give each file the same header.")
    key = next((column for column in ("source", "id") if all(column in each.columns for each in sheets)), None)
    seen = [{cells[key].strip() if key else "" for _, cells in each.lines} for each in sheets]
    share_rows = sum(map(len, seen)) > len(set().union(*seen))
    own = [{cells.get("system", "") for _, cells in each.lines} for each in sheets]
    are_named = all("" not in each for each in own) and sum(map(len, own)) == len(set().union(*own))
    by_file = share_rows and not are_named and "text" in first.columns and "rival" not in first.columns
    records = []
    for sheet, name, systems in zip(sheets, names_of([each.file for each in sheets]), own, strict=True):
        for number, cells in sheet.lines:
            system = {"system": f"{name} {cells['system']}" if len(systems) > 1 else name} if by_file else {}
            records.append((number, {sheet.headers[column]: cell for column, cell in cells.items()} | system))
    whole = from_records(records, ", ".join(each.file for each in sheets))
    return replace(whole, maker=first.maker, is_long=by_file or first.is_long)


def widened(sheet: Sheet, patterns: Collection[str]) -> Sheet:
    """A column for each system's text. Any other column that differs among systems gets one for each, as in `mqm_*`."""
    names = [cells["system"].strip() for _, cells in sheet.lines]
    if "" in names:
        raise BadInput(f"{sheet.file}, line {sheet.lines[names.index('')].number}: the system is blank. Fill it in.")
    one_spelling(names, f"{sheet.file}: the column of systems")
    systems = {name: column_name(name) for name in names}
    rows = _by_row(sheet, names)
    others = [column for column in sheet.columns if column not in ("system", "text")]
    apart = [
        column
        for column in others
        if f"{column}_*" in patterns or _clash(rows, column) or _marks_each_text(rows, column)
    ]
    for column in ("source", "cluster"):
        if line := _clash(rows, column) if column in others else None:
            raise BadInput(
                f"{sheet.file}, line {line.number}: another system has another {column} for the same row. If ids "
                "repeat, name a column that tells rows apart with --column id=NAME."
            )
    shared = [column for column in others if column not in apart]
    if taken := next(
        (name for name, column in systems.items() if column in (*shared, "id", "cluster", "source", "expected")), None
    ):
        raise BadInput(f'{sheet.file}: the system "{taken}" has the name of a column. Rename one of them.')
    records = []
    for row in rows:
        cells = {
            column: next((cell for line in row.values() if (cell := line.cells[column]).strip()), "")
            for column in shared
        }
        cells |= {name: row[name].cells["text"] if name in row else "" for name in systems}
        cells |= {f"{column}_{name}": line.cells[column] for column in apart for name, line in row.items()}
        records.append((next(iter(row.values())).number, cells))
    return replace(from_records(records, sheet.file), maker=sheet.maker, systems=list(systems.values()))


def _by_row(sheet: Sheet, names: list[str]) -> list[dict[str, Line]]:
    """Each row's line for each system. Without ids in common, lines go together by their source and then in order."""
    ids = [cells.get("id", "").strip() for _, cells in sheet.lines]
    by_id = all(ids) and (len(set(ids)) < len(ids) or len(set(names)) == 1)
    rows: defaultdict[object, dict[str, Line]] = defaultdict(dict)
    turns: Counter[tuple[str, str]] = Counter()
    for line, name, row_id in zip(sheet.lines, names, ids, strict=True):
        source = line.cells.get("source", "").strip()
        turns[name, source] += 1
        row = rows[row_id if by_id else (source, turns[name, source])]
        if (first := row.setdefault(name, line)) is not line:
            raise BadInput(
                f'{sheet.file}, line {line.number}: line {first.number} has the same id and the same system, "{name}". '
                "Keep one of the two, or name a column that tells them apart with --column id=NAME."
            )
    return list(rows.values())


def _marks_each_text(rows: list[dict[str, Line]], column: str) -> bool:
    """A mark beside one system's text is no mark of another's. A source or a topic may be written once for a row."""
    if column in ("id", "source", "cluster", "group", "reference"):
        return False
    by_row = [{line.cells[column].strip() for line in row.values()} for row in rows]
    written = (cell for cells in by_row for cell in cells if cell)
    if not all(read_number(cell) is not None or read_pass_or_fail(cell) is not None for cell in written):
        return False
    return column in ("expected", "mqm") or any("" in cells and len(cells) > 1 for cells in by_row)


def _clash(rows: list[dict[str, Line]], column: str) -> Line | None:
    """The first line on which a row has a second value."""
    for row in rows:
        filled = [line for line in row.values() if line.cells[column].strip()]
        if other := next(
            (line for line in filled if line.cells[column].strip() != filled[0].cells[column].strip()), None
        ):
            return other
    return None
