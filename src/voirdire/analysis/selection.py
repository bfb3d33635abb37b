"""Which votes a finding reads."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from voirdire.design.base import Where
from voirdire.design.model import PROBE, RECHECK, REPEATS, Design
from voirdire.plan.labels import expected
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
        apart = {PROBE, REPEATS, *([RECHECK] if plan.reuse else []), *(() if self.addenda else plan.design.addenda)}
        wanted = [plan.at("stage", [REPEATS] if repeats else set(plan.stages) - apart)]
        wanted += [plan.at(name, levels) for name, levels in self.where.items()]
        if plan.design.labellers and "juror" not in self.where:
            wanted.append(plan.at("juror", plan.design.jurors.keys() - plan.design.labellers))
        if self.jurors is not None and len(self.jurors) < len(plan.design.jurors):
            wanted.append(plan.at("juror", self.jurors))
        chosen = set.intersection(*wanted).difference(*(plan.at(name, levels) for name, levels in self.without.items()))
        return sorted(at for at in chosen if self.keep(plan.calls[at])) if self.keep else sorted(chosen)

    def units(self) -> list[Unit]:
        """Those whose first call is selected. A lone text makes none."""
        unit_of, single = self.plan.unit_of, self.plan.design.task.is_single
        units = [unit_of[at] for at in self.positions() if unit_of[at].calls[0] == at]
        return [unit for unit in units if unit.item.has_a_rival] if single else units

    def votes(self, repeats: bool = False, valued: bool = True) -> list[int]:
        """The calls. Of single judgments, each candidate's text once; if `valued`, by jurors who give a value."""
        plan = self.plan
        if not plan.design.task.is_single:
            return self.positions(repeats)
        others = {name: levels for name, levels in self.without.items() if name != "candidate"}
        wanted, unwanted = self.where.get("candidate"), self.without.get("candidate", [])
        jurors = {name for name, juror in plan.design.jurors.items() if juror.gives_a_value or not valued}
        first: dict[tuple[str, str], int] = {}
        for at in replace(self, without=others).positions(repeats):
            call = plan.calls[at]
            (name,) = call.candidates
            if call.juror in jurors and (wanted is None or name in wanted) and name not in unwanted:
                first.setdefault((call.id, name), at)
        return list(first.values())


def voting(selection: Selection, sense: str | None, toward: str = "text") -> Selection:
    """The calls that have a vote on this sense, in this direction."""
    jurors = selection.plan.design.jurors
    able = [name for name, juror in jurors.items() if juror.reads(sense)]
    if toward == "first":
        return selection.only((name for name in able if not jurors[name].votes_once), was_asked)
    return selection.only(able, partial(has_a_right_side, selection.plan.design) if toward == "expected" else None)


def has_a_right_side(design: Design, call: Call) -> bool:
    """A text with a label has one, and a pair has if its label is no tie."""
    label = expected(design, call)
    return label is not None and (design.labels_texts or label != 0)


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
