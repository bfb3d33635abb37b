"""Which votes a finding reads."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace

from voirdire.design.base import Where
from voirdire.design.model import PROBE, REPEATS
from voirdire.plan.plan import Call, Plan, Unit
from voirdire.stats.bounded import GroupedShare


@dataclass(frozen=True)
class Selection:
    """Some of a plan's calls, chosen by their factors."""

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

    def units(self) -> list[Unit]:
        """Those whose first call is selected."""
        unit_of = self.plan.unit_of
        return [unit_of[at] for at in self.positions() if unit_of[at].calls[0] == at]


def voting(selection: Selection, sense: str | None, toward: str = "text") -> Selection:
    """The calls that have a vote on this sense, in this direction."""
    jurors = selection.plan.design.jurors
    able = [name for name, juror in jurors.items() if juror.reads(sense)]
    if toward == "first":
        return selection.only((name for name in able if not jurors[name].order_blind), was_asked)
    return selection.only(able, (lambda call: bool(call.item.expected)) if toward == "expected" else None)


def was_asked(call: Call) -> bool:
    return call.is_asked


def share_by_cluster(clusters: Iterable[list[int]], hits: Sequence[bool | None]) -> GroupedShare:
    """Observations that are None are left out."""
    groups = [[hits[at] for at in members] for members in clusters]
    counts = ((each.count(True), len(each) - each.count(None)) for each in groups)
    return GroupedShare.of(counts, max(map(len, groups), default=1))


def grouped(keys: Iterable[object]) -> list[list[int]]:
    """The positions of equal keys."""
    groups = defaultdict(list)
    for position, key in enumerate(keys):
        groups[key].append(position)
    return list(groups.values())
