"""Other tools' files of judgments, as a table with one row a judgment."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import PurePath

from voirdire.errors import BadInput
from voirdire.materials.cells import read_number, read_pass_or_fail
from voirdire.materials.readers.evaluations import INSPECT_GRADES, REASON, SCORE
from voirdire.materials.sheet import Line, Sheet, column_name, from_records, require
from voirdire.start.request import read_meaning
from voirdire.start.wide import plain_name
from voirdire.tasks.replies import label_of

BOTH_ORDERS = ("text_first", "rival_first")
"""The roles of the two verdicts of a row that has both."""
_WINNERS = {"1": "text", "model_1": "text", "text": "text", "2": "rival", "model_2": "rival", "rival": "rival"}
_OTHER_NAMES = ("judge", "judge_model", "grader", "evaluator", "rater", "annotator")
_NO_VOTE = ("", "error", "none", "null")


def known_roles(sheet: Sheet, raw: bool) -> dict[str, str]:
    """Those of MT-Bench's and LLMBar's files. `raw` asks for the replies, and not for the verdicts read from them."""
    if {"g1_winner", "g2_winner", "model_1", "model_2"} <= set(sheet.columns):
        verdict = "judgment" if raw else "winner"
        roles = {"text_first": f"g1_{verdict}", "rival_first": f"g2_{verdict}", "cluster": "question_id"}
        return roles | {"text_name": "model_1", "rival_name": "model_2", "juror": "judge.0"}
    if {"input", "output_1", "output_2", "results"} <= set(sheet.columns):
        verdict = "completion.0" if raw else "winner"
        paths = (column_name(f"results.-1.swap = {swap}.{verdict}") for swap in (False, True))
        roles = dict(zip(BOTH_ORDERS, paths, strict=True)) | {
            "source": "input",
            "text": "output_1",
            "rival": "output_2",
        }
        return roles | ({"expected": "label"} if "label" in sheet.columns else {})
    return {}


def with_pair_verdicts_relabelled(sheet: Sheet, labels: Mapping[str, str]) -> Sheet:
    """Each as what the user says it means. `Meanings` does that for scores."""

    def meaning(cell: str) -> str:
        label = label_of(cell, labels)
        return cell if label is None else str(read_meaning(str(label)))

    columns = [name for name in ("preference", *BOTH_ORDERS) if name in sheet.columns]
    lines = [Line(number, cells | {name: meaning(cells[name]) for name in columns}) for number, cells in sheet.lines]
    return replace(sheet, lines=lines)


def by_order(sheet: Sheet, raw: bool) -> Sheet:
    """A verdict is a slot, as A or B; or the winner in either order, as 1 or 2."""

    def rows() -> Iterator[tuple[int, dict[str, str]]]:
        for place, (number, cells) in enumerate(sheet.lines, 1):
            row = {name: cell for name, cell in cells.items() if name not in (*BOTH_ORDERS, "results", "judge")}
            row = {"item": str(place), "juror": PurePath(sheet.file).stem} | row | _matchup(cells)
            row |= {"expected": _winner(cells["expected"]) or cells["expected"]} if "expected" in cells else {}
            for role in BOTH_ORDERS:
                first = role.removesuffix("_first")
                verdict = {"reply": cells[role]} if raw else {"preference": _slot(cells[role], first)}
                yield number, row | {"first": first} | verdict

    return from_records(rows(), sheet.file)


def _matchup(cells: Mapping[str, str]) -> dict[str, str]:
    """Each two systems are an arm, so that no lead is pooled over others."""
    if "text_name" not in cells or "rival_name" not in cells or "arm" in cells:
        return {}
    return {"arm": f"{cells['text_name']} against {cells['rival_name']}"}


def _winner(cell: str) -> str | None:
    return _WINNERS.get(cell.strip().lower())


def _slot(cell: str, first: str) -> str:
    if winner := _winner(cell):
        return "A" if winner == first else "B"
    word = cell.strip().lower()
    return "" if word in _NO_VOTE else "N" if word == "tie" else cell


def for_inspect(labels: Mapping[str, str]) -> dict[str, str]:
    """Labels for the grades of a log, in the words that those grades were read as."""
    meanings = {said.upper(): meant.lower() for said, meant in labels.items()}
    if "N" in meanings and meanings["N"] != meanings.get("I", "fail"):
        raise BadInput("--label: in a log of Inspect AI, N (no answer) counts as I, so it can have no other meaning.")
    return {INSPECT_GRADES.get(said.upper(), said): meant for said, meant in labels.items()}


def by_scorer(sheet: Sheet) -> Sheet:
    """Each scorer of an evaluation is a juror."""
    if not (scorers := [name.removeprefix(SCORE) for name in sheet.columns if name.startswith(SCORE)]):
        raise BadInput(f"{sheet.file} has no scores. To have its outputs judged, give it to `voirdire init --from`.")
    has_systems = len({cells["system"] for _, cells in sheet.lines}) > 1
    rows = []
    for number, cells in sheet.lines:
        row = {name: cell for name, cell in cells.items() if not name.startswith((SCORE, REASON))}
        row = {"item": row.pop("id", "")} | {
            name: cell for name, cell in row.items() if has_systems or name != "system"
        }
        for scorer in scorers:
            rows.append(
                (number, row | {"juror": scorer, "score": cells[SCORE + scorer], "reason": cells[REASON + scorer]})
            )
    return replace(from_records(rows, sheet.file), maker=sheet.maker)


def with_a_juror(sheet: Sheet) -> Sheet:
    """A file that names no juror is the work of one, who is called after it."""
    if "juror" in sheet.columns:
        return sheet
    if other := next((name for name in _OTHER_NAMES if name in sheet.columns), None):
        raise BadInput(
            f'{sheet.file}: there is no column "juror". If {other} names the judge, give --column juror={other}.'
        )
    return _with_column(sheet, "juror", [PurePath(sheet.file).stem] * len(sheet.lines))


def with_labels(sheet: Sheet, people: Sheet, named: Mapping[str, str]) -> tuple[Sheet, list[str]]:
    """Puts the labels of a second table under `expected`, and says what did not meet."""
    if "expected" in sheet.columns:
        raise BadInput(f"{sheet.file} has labels already, under expected. Leave out --people, or that column.")
    roles = ["item", "system"] if "system" in sheet.columns else ["item"]
    if roles == ["item"] and len({cells.get("system", "").strip() for _, cells in people.lines}) > 1:
        raise BadInput(
            f"{people.file} has labels of several systems, and {sheet.file} does not say whose texts were judged. "
            "Give it a column system too, or keep the labels of one system."
        )
    if "arm" in sheet.columns:
        in_arms = {_key(cells, [*roles, "arm"]) for _, cells in sheet.lines}
        items_recur = len({key[:-1] for key in in_arms}) < len(in_arms)
        if items_recur or {"arm", named.get("arm")}.intersection(people.columns):
            roles.append("arm")
    keys = [named[role] if named.get(role) in people.columns else role for role in roles]
    judges = named.get("score", "score")
    likely = [*(name for name in ("expected", "label", "score") if name != judges), judges]
    column = named.get("expected") or next((name for name in likely if name in people.columns), "expected")
    require(people.columns, [*keys, column], people.file)
    labels: dict[tuple[str, ...], str] = {}
    for number, cells in people.lines:
        if (label := cells[column].strip()) and labels.setdefault(_key(cells, keys), label) != label:
            raise BadInput(f"{people.file}, line {number}: this item has another label above. Give each item one.")
    judged = [_key(cells, roles) for _, cells in sheet.lines]
    if (unmet := len(labels.keys() - set(judged))) == len(labels):
        raise BadInput(f"{people.file} has no label for any item of {sheet.file}. Their items must be named alike.")
    _refuse_respelt(labels.keys() - set(judged), set(judged) - labels.keys(), people.file)
    met = [(labels[key], cells) for key, (_, cells) in zip(judged, sheet.lines, strict=True) if key in labels]
    theirs = "score" if column == judges else column
    unlike = {cells.get("juror") for label, cells in met if _meaning(label) != _meaning(cells.get(theirs, ""))}
    is_copy = any(cells.get("juror") not in unlike for _, cells in met)
    is_guessed = "expected" not in named and len(people.columns) > len(keys) + 1
    # Raw replies are not read yet, so nothing can be set beside them.
    may_be_a_copy = column == judges and "reply" in sheet.columns and theirs not in sheet.columns
    if is_guessed and (is_copy or may_be_a_copy):
        doubt = "repeats" if is_copy else "may repeat"
        raise BadInput(
            f"{people.file}: {column} {doubt} the judge's answers, so people's labels may be in another column. "
            "Name theirs, as in --column expected=human."
        )
    notes = [f"{unmet} labels in {people.file} are of items that were not judged, and are left out."] if unmet else []
    if is_guessed and column != "expected":
        notes.append(f"People's labels are read from the column {column} of {people.file}.")
    return _with_column(sheet, "expected", [labels.get(key, "") for key in judged]), notes


def _refuse_respelt(unmet: set[tuple[str, ...]], unlabelled: set[tuple[str, ...]], file: str) -> None:
    """A spreadsheet turns the id 007 into 7, and the labels that are lost so are no random part of them."""
    by_meaning = {tuple(map(_meaning, key)): key for key in unlabelled}
    for key in sorted(unmet):
        if judged := by_meaning.get(tuple(map(_meaning, key))):
            raise BadInput(
                f'{file} labels the item "{key[0]}", and the one that was judged is "{judged[0]}". '
                "Write them alike. A spreadsheet keeps leading zeros only in a column of text."
            )


def _meaning(cell: str) -> object:
    """The same however a spreadsheet has saved it."""
    return next(each for each in (read_number(cell), read_pass_or_fail(cell), cell.strip()) if each is not None)


def _key(cells: Mapping[str, str], columns: Sequence[str]) -> tuple[str, ...]:
    return tuple(plain_name(cells[column]) for column in columns)


def _with_column(sheet: Sheet, name: str, cells: Sequence[str]) -> Sheet:
    lines = [line._replace(cells=line.cells | {name: cell}) for line, cell in zip(sheet.lines, cells, strict=True)]
    return replace(sheet, headers=sheet.headers | {name: name}, lines=lines)
