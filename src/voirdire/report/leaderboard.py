"""A ranking as a picture: each candidate's share of its comparisons, with its tier."""

from collections import defaultdict
from fractions import Fraction
from statistics import fmean

from voirdire.analysis.ballots import sign
from voirdire.analysis.figures import LeaderFigures, RankingFigures
from voirdire.design.findings import Ranking
from voirdire.report.blocks import Cell, Dot, Link, Table
from voirdire.report.subject import Subject
from voirdire.report.words import percent, span
from voirdire.stats.intervals import student

_ENDS = ("always loses", "always wins")


def leaderboard(subject: Subject, figures: RankingFigures) -> Table:
    shares, tiers = _shares(subject), _tiers(subject, figures)
    rows: list[list[Cell]] = []
    for name in sorted(shares, key=lambda name: (tiers[name], -fmean(shares[name]))):
        mean, ends = fmean(shares[name]), [min(1, max(0, end)) for end in student(shares[name]) or ()]
        link = Link(name, subject.version + subject.name, {"candidate": name})
        rows.append([str(tiers[name]), link, percent(mean), span(ends), Dot(mean, (0, 1), 0.5, ends)])
    caption = (
        "The share of its comparisons that each one won, with an undecided one as half. Within a tier, none was "
        "shown to beat another."
    )
    return Table(["Tier", "", "Won", "Likely range", ""], rows, caption, ends=_ENDS)


def against_the_leader(subject: Subject, figures: LeaderFigures) -> Table:
    """Only the leader's pairs were asked at length, so shares of all comparisons would mislead."""
    asked = [each for each in figures.pairs if each.effect is not None]
    met = [name for each in asked for name in (each.text, each.rival)]
    leader, rows = figures.winner or max(met, key=met.count, default=""), list[list[Cell]]()
    reach = subject.conclusions.design.task.steps if subject.conclusions.design.task.is_single else 1
    for pair in (each for each in asked if leader in (each.text, each.rival)):
        side = 1 if pair.text == leader else -1
        mean, *ends = ((1 + side * float(each) / reach) / 2 for each in (pair.effect or 0, *pair.effect_interval))
        link = Link(
            f"{leader} against {pair.rival if side > 0 else pair.text}",
            subject.name,
            {"text": pair.text, "rival": pair.rival},
        )
        rows.append([link, percent(mean), span(sorted(ends)), Dot(mean, (0, 1), 0.5, sorted(ends))])
    caption = (
        "The share that the leader won, with an undecided comparison as half. The order of the rest was not tested."
    )
    return Table(["", "Won", "Likely range", ""], rows, caption, ends=_ENDS)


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
        (each.text, each.rival) if (each.test.effect or 0) > 0 else (each.rival, each.text)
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
