"""What `init --from` was given, and the flags that `import` shares with it."""

import re
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal, InvalidOperation
from pathlib import Path

from voirdire.design.model import Budget
from voirdire.design.validation import validate
from voirdire.errors import BadInput, did_you_mean

KINDS = {
    "trust": "calibrate",
    "best": "rank",
    "cheaper": "replace",
    "agree": "agree",
    "rate": "rate",
    "regress": "regress",
}
"""The design that answers each question."""


@dataclass(frozen=True, kw_only=True)
class TableRequest:
    folder: Path
    tables: Sequence[Path]
    jurors: Sequence[str]
    budget: Decimal | None
    source: str | None
    candidates: Sequence[str]
    """Columns, or the systems of a long table."""
    texts: Sequence[str]
    """Columns."""
    roles: Mapping[str, str]
    """The columns that are the id, the cluster and the system."""
    label_columns: Sequence[str]
    group: str | None
    encoding: str
    margin: Decimal | None
    kind: str | None
    question: str | None
    prompt: Path | None
    pattern: str | None
    single: bool
    scale: tuple[int, int] | None
    pass_at: int | None
    rows: int | None
    to_label: int | None
    labels: Mapping[str, str]
    random_labels: bool

    @property
    def table(self) -> str:
        """For messages."""
        return ", ".join(map(str, self.tables))


def read_budget(written: str | Decimal | None) -> Decimal | None:
    if written is None:
        return None
    return validate(Budget, {"ceiling": str(written).removeprefix("$")}, {"--budget": {}}).ceiling


def read_kind(ask: str | None) -> str | None:
    if ask and ask not in KINDS:
        raise BadInput(f'--ask: there is no question "{ask}". {did_you_mean(ask, KINDS)}')
    return KINDS[ask] if ask else None


def read_roles(written: Sequence[str], known: Collection[str]) -> dict[str, list[str]]:
    """The columns that `--column ROLE=NAME` gives for each role."""
    roles: dict[str, list[str]] = {}
    for each in written:
        role, _, name = (part.strip() for part in each.partition("="))
        if role not in known or not name:
            raise BadInput(f'--column "{each}" is not ROLE=NAME. The roles are {", ".join(known)}.')
        roles.setdefault(role, []).append(name)
    return roles


def read_scale(written: str | None) -> tuple[int, int] | None:
    if written is None:
        return None
    match = re.fullmatch(r" *(-?[0-9]{1,6}) *(?:-|–|\.\.|to) *(-?[0-9]{1,6}) *", written)
    if not match or not 0 < int(match[2]) - int(match[1]) <= 1000:
        raise BadInput(f'--scale: "{written}" is not LOW-HIGH, in whole numbers at most 1,000 apart, such as 1-5.')
    return int(match[1]), int(match[2])


def read_row_count(written: int | str | None) -> int | None:
    """`all` is as many as a table can have."""
    if written is None:
        return None
    if not re.fullmatch(r"all|[1-9][0-9]{0,8}", str(written)):
        raise BadInput(f'--rows: "{written}" is neither a number of rows nor all.')
    return 10**9 if written == "all" else int(written)


def read_margin(written: str | Decimal | None) -> Decimal | None:
    if written is None:
        return None
    text = str(written).strip().replace(",", ".")
    with suppress(InvalidOperation):
        value = Decimal(text.removesuffix("%"))
        value = value / 100 if text.endswith("%") else value
        if 0 < value < 1 and value == round(value, 3):
            return value
    raise BadInput(f'--margin: "{written}" is not a share between 0 and 1 in thousandths, such as 0.1 or 10%.')


def in_every_case(labels: Mapping[str, str | int]) -> dict[str, str | int]:
    """A pair's verdict is looked up as it is written, so each usual case of it needs an entry."""
    cases = (str.lower, str.upper, str.capitalize)
    return {case(verdict): meaning for verdict, meaning in labels.items() for case in cases} | dict(labels)


def read_meaning(written: str) -> str | int:
    """As a juror's `labels` have it."""
    if re.fullmatch(r"-?[0-9]{1,6}", written):
        return int(written)
    return {"a": "A", "b": "B", "n": "N", "tie": "N"}.get(written.lower(), written.lower())
