"""Which votes a finding reads, and how they become observations."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import combinations
from operator import add, sub

from voirdire.analysis.ballots import Ballots, Column
from voirdire.design.base import Where
from voirdire.design.model import PROBE, REPEATS
from voirdire.errors import BadInput
from voirdire.plan.plan import TEXT_FIRST, Call, Plan, factor


@dataclass(frozen=True)
class Selection:
    plan: Plan
    where: Where = field(default_factory=dict)
    without: Where = field(default_factory=dict)
    addenda: bool = False
    jurors: frozenset[str] | None = None
    """Those who have the kind of answer that is read."""
    keep: Callable[[Call], bool] | None = None

    def changed(self, where: Where) -> "Selection":
        return replace(self, where=self.where | where)

    def only(self, jurors: Iterable[str], keep: Callable[[Call], bool] | None = None) -> "Selection":
        return replace(self, jurors=frozenset(jurors), keep=keep)

    def positions(self, repeats: bool = False) -> list[int]:
        plan = self.plan
        apart = {PROBE, REPEATS, *(() if self.addenda else plan.design.addenda)}
        wanted = [plan.at("stage", [REPEATS] if repeats else set(plan.stages) - apart)]
        wanted += [plan.at(name, levels) for name, levels in self.where.items()]
        if self.jurors is not None and len(self.jurors) < len(plan.design.jurors):
            wanted.append(plan.at("juror", self.jurors))
        chosen = set.intersection(*wanted).difference(*(plan.at(name, levels) for name, levels in self.without.items()))
        return sorted(at for at in chosen if self.keep(plan.calls[at])) if self.keep else sorted(chosen)

    def units(self) -> list[int]:
        """One position for each unit: that of the text in slot A, if there is one."""
        calls, other = self.plan.calls, self.plan.other_order
        return [at for at in self.positions() if other[at] < 0 or calls[at].order == TEXT_FIRST]


def voting(selection: Selection, sense: str | None, toward: str = "text") -> Selection:
    """The calls that have a vote on this sense, in this direction."""
    jurors = selection.plan.design.jurors
    able = [name for name, juror in jurors.items() if juror.reads(sense)]
    if toward == "first":
        return selection.only((name for name in able if not jurors[name].order_blind), was_asked)
    return selection.only(able, (lambda call: bool(call.item.expected)) if toward == "expected" else None)


def was_asked(call: Call) -> bool:
    return call.item.verdict is None


def grouped(keys: Iterable[object]) -> list[list[int]]:
    """The positions of equal keys."""
    groups = defaultdict(list)
    for position, key in enumerate(keys):
        groups[key].append(position)
    return list(groups.values())


class Measure:
    """Observations: the value of each vote or unit, less those of the cells that a contrast pairs it with."""

    def __init__(
        self, selection: Selection, sense: str | None, toward: str, level: str, minus: Sequence[Where] = ()
    ) -> None:
        self.plan, self.reads = selection.plan, (sense, toward, level)
        selection = voting(selection, sense, toward)
        cells = Selection.units if level == "unit" else Selection.positions
        self.terms = [(1, cells(selection))]
        self.unpaired = 0
        if minus:
            changes = [each for size in range(len(minus) + 1) for each in combinations(minus, size)]
            varied = {name for where in minus for name in where}
            keyed = [
                self._keyed(cells(selection.changed({k: v for where in change for k, v in where.items()})), varied)
                for change in changes
            ]
            shared = [key for key in keyed[0] if all(key in each for each in keyed)]
            self.unpaired = len(keyed[0]) - len(shared)
            signed = zip(changes, keyed, strict=True)
            self.terms = [((-1) ** len(change), [each[key] for key in shared]) for change, each in signed]
        self.anchors = [self.plan.calls[at] for at in self.terms[0][1]]

    def _keyed(self, positions: list[int], varied: set[str]) -> dict[tuple[str, ...], int]:
        same_item = varied <= {"condition", "juror", "order"}
        shared = ["condition", "juror", *(["order"] if self.reads[2] == "vote" else [])]
        names = (["arm", "item"] if same_item else ["row"]) + [name for name in shared if name not in varied]
        readers = [factor(name) for name in names]
        keyed = {tuple([read(self.plan.calls[at]) for read in readers]): at for at in positions}
        if len(keyed) < len(positions):
            raise BadInput(f"its cells cannot be paired: one side has several with the same {', '.join(names)}")
        return keyed

    def positions(self) -> list[int]:
        """Every call that is read."""
        read = [at for _, positions in self.terms for at in positions]
        others = (self.plan.other_order[at] for at in read) if self.reads[2] == "unit" else ()
        return sorted({*read, *others} - {-1})

    def observe(self, ballots: Ballots) -> Column:
        return self.combine(ballots.column(*self.reads))

    def combine(self, column: Column) -> Column:
        low = self._sum(column.low, column.high)
        if column.void:
            touched = zip(*([column.void[at] for at in positions] for _, positions in self.terms), strict=True)
            if any(void := list(map(any, touched))):
                return Column(low, self._sum(column.high, column.low), void)
        return Column(low, low)

    def _sum(self, added: Sequence[int], subtracted: Sequence[int]) -> list[int]:
        total = list(map(added.__getitem__, self.terms[0][1]))
        for sign, positions in self.terms[1:]:
            operation, values = (add, added) if sign > 0 else (sub, subtracted)
            total = list(map(operation, total, map(values.__getitem__, positions)))
        return total
