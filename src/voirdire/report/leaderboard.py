"""A ranking as a picture: each candidate's share of its comparisons, with its tier."""

from collections import defaultdict
from fractions import Fraction
from itertools import pairwise
from statistics import fmean
from typing import NamedTuple

from voirdire.analysis.ballots import sign
from voirdire.analysis.figures import LeaderFigures, PairAsked, RankingFigures
from voirdire.design.findings import Ranking
from voirdire.report.blocks import Cell, Dot, Link, Table
from voirdire.report.subject import Subject
from voirdire.report.words import WEIGHED_OTHERWISE, number, percent, span
from voirdire.stats.intervals import student

_ENDS = ("always loses", "always wins")


class _Lead(NamedTuple):
    """A pair, as one of its two candidates sees it."""

    pair: PairAsked
    over: str
    mean: float
    ends: list[float]


def leaderboard(subject: Subject, figures: RankingFigures) -> Table:
    shares, tiers = _shares(subject), _tiers(subject, figures)
    names, rows = sorted(shares, key=lambda name: (tiers[name], -fmean(shares[name]))), list[list[Cell]]()
    for name in names:
        mean, ends = fmean(shares[name]), [min(1, max(0, end)) for end in student(shares[name]) or ()]
        link = Link(name, subject.version + subject.name, {"candidate": name})
        rows.append([str(tiers[name]), link, percent(mean), span(ends), Dot(mean, (0, 1), 0.5, ends)])
    caption = (
        "The share of its comparisons that each one won, with an undecided one as half. Within a tier, none was "
        "shown to beat another."
    )
    if any(fmean(shares[above]) < fmean(shares[below]) for above, below in pairwise(names)):
        caption += " The tiers differ from the shares: in each pair's test, a larger lead counts for more."
    return Table(["Tier", "", "Won", "Likely range", ""], rows, caption, ends=_ENDS)


def against_the_leader(subject: Subject, figures: LeaderFigures) -> Table:
    """Only the leader's pairs were asked at length, so shares of all comparisons would mislead."""
    leads: defaultdict[str, list[_Lead]] = defaultdict(list)
    for pair in (each for each in figures.pairs if each.effect is not None):
        mean, (low, high) = float(pair.effect or 0), pair.effect_interval
        leads[pair.text].append(_Lead(pair, pair.rival, mean, [low, high]))
        leads[pair.rival].append(_Lead(pair, pair.text, -mean, [-high, -low]))
    leader = figures.winner or max(
        leads, key=lambda name: (len(leads[name]), sum(each.mean for each in leads[name])), default=""
    )
    steps, rows = _steps(subject), list[list[Cell]]()
    for lead in leads[leader]:
        link = Link(f"{leader} against {lead.over}", subject.name, {"text": lead.pair.text, "rival": lead.pair.rival})
        if steps > 1:
            dot = Dot(lead.mean, (-steps, steps), 0, lead.ends)
            rows.append([link, number(lead.mean, signed=True), "{:+.2f} to {:+.2f}".format(*lead.ends), dot])
        else:
            won, *ends = (min(1, max(0, (1 + each) / 2)) for each in (lead.mean, *lead.ends))
            rows.append([link, percent(won), span(ends), Dot(won, (0, 1), 0.5, ends)])
    remarks = " The order of the rest was not tested."
    if any(each.pair.better == (each.over if each.mean > 0 else leader) for each in leads[leader]):
        remarks += WEIGHED_OTHERWISE
    elif figures.winner and any(each.ends[0] <= 0 for each in leads[leader]):
        remarks += " The ranges are more cautious than the test, so they can include no lead at all."
    if steps > 1:
        caption = f"The mean lead of {leader}, in points of the scale.{remarks}"
        return Table(["", "Lead", "Likely range", ""], rows, caption, ends=(f"−{steps}", f"+{steps}"))
    caption = f"The share that {leader} won, with an undecided comparison as half.{remarks}"
    return Table(["", "Won", "Likely range", ""], rows, caption, ends=_ENDS)


def _steps(subject: Subject) -> int:
    """The most that a text can lead by. Under a metric it only wins or loses."""
    design = subject.conclusions.design
    has_marks = design.task.is_single and not all(design.jurors[call.juror].is_metric for call in subject.calls)
    return design.task.steps if has_marks and subject.toward == "text" else 1


def _shares(subject: Subject) -> dict[str, list[float]]:
    """Each candidate's share won in each cluster."""
    plan, spec = subject.conclusions.plan, subject.spec
    assert isinstance(spec, Ranking)
    scores, read = subject.conclusions.ballots.by_unit(spec.sense), set(subject.statistic.positions)
    won: defaultdict[str, defaultdict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for unit in plan.units:
        if unit.calls[0] in read and not scores.is_void(unit.number):
            for name, side in zip(unit.item.names, (1, -1), strict=True):
                won[name][unit.item.cluster].append((1 + side * sign(scores.low[unit.number])) / 2)
    return {name: list(map(fmean, clusters.values())) for name, clusters in won.items()}


def _tiers(subject: Subject, figures: RankingFigures) -> dict[str, int]:
    """The first is the finding's own. Each later one has those whom none of the rest beats, after Holm."""
    alpha = Fraction(getattr(subject.spec, "alpha", 0))
    beaten = [
        (each.text, each.rival) if each.test.lead > 0 else (each.rival, each.text)
        for each in figures.pairs
        if each.p_adjusted <= alpha
    ]
    tiers = dict.fromkeys(figures.unseparated, 1)
    rest = {name for each in figures.pairs for name in (each.text, each.rival)} - tiers.keys()
    while rest:
        tier = rest - {loser for winner, loser in beaten if winner in rest} or rest
        tiers |= dict.fromkeys(tier, max(tiers.values(), default=0) + 1)
        rest = rest - tier
    return tiers
