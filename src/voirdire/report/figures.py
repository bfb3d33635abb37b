"""A finding's figures, in words."""

from collections.abc import Sequence
from itertools import combinations
from math import ceil, floor

from voirdire.analysis.figures import (
    AgreementFigures,
    CorrectedFigures,
    CountRuleChances,
    CountRuleFigures,
    DecidedFigures,
    DoseLadderFigures,
    DropFigures,
    Figures,
    LeaderFigures,
    MarginTestFigures,
    MeanScoreFigures,
    PermutationTestFigures,
    PValue,
    RankingFigures,
    RateFigures,
    ScaleUseFigures,
    SequentialFigures,
    SignTestFigures,
)
from voirdire.analysis.results import ClaimResult, FindingResult, Measured, UnshownFinding
from voirdire.analysis.sameness import Sameness
from voirdire.report.blocks import Phrase, Words
from voirdire.report.subject import Subject
from voirdire.report.words import between, interval, number, percent, probability, share

_REASONS = {
    "incomplete": "it reads a stage that is not complete",
    "open": "void votes or other findings leave it open",
    "no votes": "it has no votes",
    "behind a gate": "a gate that stands before it has not passed",
    "void run": "the run is void",
}


def remarks(entry: FindingResult | ClaimResult, more: Sequence[str] = ()) -> str:
    said = [*entry.labels, *more]
    if entry.reason in _REASONS:
        said.append(_REASONS[entry.reason])
    match entry.detail:
        case UnshownFinding(withheld=str(gate)):
            said.append(f"by the gate {gate}")
        case Measured(void=void, bounded=None) if void:
            said.append(f"void votes: {void}, filled in every way")
        case Measured(void=void, bounded=bounded) if void:
            filled = "is undetermined" if bounded == "undetermined" else bounded
            said.append(f"void votes: {void}, left out; filled in every way it {filled}")
    return "; ".join(said)


def finding_in_words(finding: FindingResult, subject: Subject) -> Words:
    """Nothing, if it is withheld, withdrawn or owed."""
    if not (measured := finding.measured):
        return ""
    words = in_words(measured.figures, finding.outcome, subject)
    if isinstance(measured.context, CountRuleChances):
        words = Phrase(words, f"; by chance {probability(measured.context.null)}")
    if measured.p_adjusted is not None:
        words = Phrase(words, f", after Holm {probability(measured.p_adjusted)}")
    return words


def _three(subject: Subject, up: int, down: int, level: int) -> Phrase:
    way, neither = ("towards", "unmoved") if subject.is_contrast else ("for", "undecided")
    sides = subject.sides
    return Phrase(
        *(subject.count(up, 1), f" {way} {sides.up}, "),
        *(subject.count(down, -1), f" {way} {sides.down}, "),
        *(subject.count(level, 0), f" {neither}"),
    )


def in_words(figures: Figures, outcome: str, subject: Subject) -> Words:
    """The figures of a finding or of one of its groups."""
    match figures:
        case DoseLadderFigures() | RankingFigures() | LeaderFigures() if outcome == "undetermined":
            return "no verdict"
        case CountRuleFigures(units=units):
            return _three(subject, units.in_favour, units.against, units.split)
        case DoseLadderFigures():
            return f"lowest dose detected: {figures.lowest or 'none'}"
        case RankingFigures():
            return f"the winner is {figures.winner}" if figures.winner else _no_winner(figures)
        case LeaderFigures():
            return f"the winner is {figures.winner}" if figures.winner else "none was shown to beat every other"
        case SequentialFigures():
            ended = f"{'crossed' if outcome == 'holds' else 'ended'} at look {figures.look} of {figures.looks}"
            counts = _three(subject, figures.positive, figures.negative, figures.ties)
            return Phrase(counts, f"; {ended}, alpha spent {float(figures.alpha_spent):.3g}")
        case RateFigures(of=0):
            return "nothing to count"
        case RateFigures():
            chance = f"; chance is {number(figures.by_chance.chance)}" if figures.by_chance else ""
            rest = share(figures.count, figures.of).partition("/")[2]
            return Phrase(subject.count(figures.count, 1, str(figures.count)), f"/{rest}{_reach(figures)}{chance}")
        case DecidedFigures():
            return f"{figures.value} of {figures.of} for {subject.sides.up}, {figures.rival} for {subject.sides.down}"
        case DropFigures():
            return f"{number(figures.value, signed=True)} points"
        case ScaleUseFigures():
            return f"SD {number(figures.sd)}, {figures.distinct} distinct scores"
        case SignTestFigures() | MarginTestFigures():
            return Phrase(_three(subject, figures.positive, figures.negative, figures.ties), f"; {_p(figures)}")
        case PermutationTestFigures():
            return _p(figures)
        case MeanScoreFigures():
            return f"mean {number(figures.value)} {interval(figures.bounds or figures.interval)} of {figures.of} texts"
        case AgreementFigures(balanced=None):
            return "people's labels are all of one kind"
        case AgreementFigures():
            right = percent(figures.balanced)
            return (
                f"{right} right with both kinds of label weighed alike (and a tie as half), where guessing gives "
                f"50%; {_p(figures)}"
            )
        case CorrectedFigures():
            return (
                f"{percent(figures.estimate)}, {between(figures.low, figures.high)}; the judge alone says "
                f"{percent(figures.own_rate)}"
            )


def _reach(figures: RateFigures) -> str:
    if not figures.bounds:
        return f" {interval(figures.interval)}" + (" (approximate)" if figures.approximate else "")
    low, high = figures.bounds
    return f"; could be as low as {floor(100 * low)}% or as high as {ceil(100 * high)}%"


def _p(figures: PValue) -> str:
    return f"p = {probability(figures.p)}" + (" (rounded up)" if figures.rounded_up else "")


def _no_winner(ranking: RankingFigures) -> str:
    met = [{pair.text, pair.rival} for pair in ranking.pairs]
    strangers = [" and ".join(pair) for pair in combinations(ranking.unseparated, 2) if set(pair) not in met]
    never = f" (never compared: {'; '.join(strangers[:3])})" if strangers else ""
    return f"cannot separate {', '.join(ranking.unseparated)}{never}"


def sameness(pair: Sameness) -> str:
    """Two splits are no agreement, so only units on which both chose a side count."""
    if pair.chance is None:
        return f"none of {pair.of} units has a side from both"
    return (
        f"{share(pair.same_decided, pair.decided)}, where chance gives {float(pair.chance):.0%}; "
        f"{pair.of - pair.decided} more were split by one or both"
    )


def stop_in_words(finding: FindingResult) -> str:
    """What stopping early saved, and what it cost."""
    match finding.measured and finding.measured.figures:
        case SequentialFigures() as test if test.look < test.looks:
            return (
                f"The test stopped after {test.clusters:,} of {test.planned_clusters:,} rows or groups of rows, which "
                f"saved {test.saved_calls:,} calls. The size of the lead is now known less well, and a lead that ends "
                "a run early tends to look larger than it is."
            )
        case LeaderFigures() as ranking:
            return (
                f"The test asked most about whichever was ahead, which saved {ranking.saved_calls:,} calls. It tested "
                "only for a winner, and not the order of the rest. With fewer rows, the size of each lead is less sure."
            )
    return ""
