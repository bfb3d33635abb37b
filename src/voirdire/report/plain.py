"""A finding for someone who knows no statistics: how large it is, and how sure."""

from collections import Counter
from fractions import Fraction

from voirdire.analysis.ballots import sign
from voirdire.analysis.figures import (
    BriefTest,
    CountRuleChances,
    CountRuleFigures,
    Figures,
    LeaderFigures,
    MarginTestFigures,
    RankedPair,
    RankingFigures,
    SequentialFigures,
    SignTestFigures,
)
from voirdire.analysis.results import FindingResult
from voirdire.design.findings import MarginTest, Ranking
from voirdire.report.blocks import Phrase, Words
from voirdire.report.figures import in_words
from voirdire.report.sides import changed_levels
from voirdire.report.subject import Subject
from voirdire.report.words import listed, odds

_NO_WINNER = "No one was shown to beat all the others"


def _capital(words: str) -> str:
    return words[0].upper() + words[1:] if words.startswith("the ") else words


def counts(subject: Subject, up: int, down: int, level: int) -> Phrase:
    """The side that is ahead comes first."""
    sides, total = subject.sides, up + down + level
    ahead, behind = (sides.up, up, 1), (sides.down, down, -1)
    (first, most, side), (second, least, _) = (ahead, behind) if up >= down else (behind, ahead)
    one, other, neither = (
        subject.count(n, at, "" if n else "none") for n, at in ((most, side), (least, -side), (level, 0))
    )
    of, were = f" of {total:,} {subject.noun(total)}", "was" if level == 1 else "were"
    if subject.is_contrast:
        return Phrase(
            f"The verdict moved towards {first} in ",
            one,
            f"{of}, towards {second} in ",
            other,
            ", and did not move in ",
            neither,
            ".",
        )
    won = "scored higher" if subject.conclusions.design.task.is_single and subject.toward == "text" else "was chosen"
    return Phrase(
        f"{_capital(first)} {won} on ", one, f"{of}, {second} on ", other, ", and ", neither, f" {were} undecided."
    )


def _counts_and_sizes(subject: Subject, figures: SignTestFigures | SequentialFigures | BriefTest) -> Phrase:
    said = counts(subject, figures.positive, figures.negative, figures.ties)
    if figures.lead in (0, sign(figures.positive - figures.negative)):
        return said
    ahead = subject.sides.up if figures.lead > 0 else subject.sides.down
    return Phrase(said, f" But the leads of {ahead} were larger, so it is ahead in total, which is what was tested.")


def blanks(subject: Subject) -> str:
    """What a comparison has decided, or left out, without any judge."""
    if subject.conclusions.plan.design.is_imported:
        return ""  # Its votes were all cast, whether or not the texts came with them.
    items = {call.item.key: call.item for call in subject.calls if call.item.has_a_rival and not call.item.edits}
    blank_rows = {
        (name, item.row)
        for item in items.values()
        for name, passage in zip(item.names, (item.text, item.rival), strict=True)
        if not passage.strip()
    }
    rows = [f"{name} on {count:,}" for name, count in sorted(Counter(name for name, _ in blank_rows).items())]
    said = [f"Rows on which a text is blank, and counts as the worst unjudged: {listed(rows)}."] if rows else []
    logs = subject.conclusions.plan.materials.arms
    if skipped := sum(logs[arm].skipped.get("blank", 0) for arm in {each.arm for each in items.values()} & logs.keys()):
        said.append(f"Comparisons in the whole table that are left out, as a text is blank: {skipped:,}.")
    return " ".join(said)


def luck(p: Fraction, holds: bool) -> str:
    return f" Luck would do that {odds(p)}" + ("." if holds else ", which is too often to rule it out.")


def plainly(subject: Subject, figures: Figures, outcome: str, finding: FindingResult | None = None) -> Words:
    """`finding` is the whole one, if these are its own figures."""
    holds, measured = outcome == "holds", finding.measured if finding else None
    match figures:
        case SignTestFigures():
            said = _counts_and_sizes(subject, figures)
            p = figures.p if measured is None or measured.p_adjusted is None else measured.p_adjusted
            return Phrase(said, _one_sided(subject, figures.lead) or _sure(p, outcome))
        case SequentialFigures():
            said, lead = _counts_and_sizes(subject, figures), figures.lead
            not_shown = _if_open(outcome) or _one_sided(subject, lead) or (" That lead could be luck." if lead else "")
            return Phrase(said, _fooled(subject) if holds else not_shown)
        case CountRuleFigures(units=units):
            context = measured.context if measured else None
            by_coin = (
                f" Coin flips would meet this rule {odds(context.null)}."
                if isinstance(context, CountRuleChances)
                else ""
            )
            return Phrase(counts(subject, units.in_favour, units.against, units.split), by_coin if holds else "")
        case MarginTestFigures():
            return _margin(subject, figures, holds)
        case RankingFigures() if figures.pairs:
            return _ranking(subject, figures, outcome)
        case LeaderFigures() if figures.winner:
            return f"{figures.winner} is the best: it beat each of the others.{_fooled(subject)}"
        case LeaderFigures() if not figures.unseparated:
            return f"No one beat all the others: each was beaten by another.{_if_open(outcome)}"
        case LeaderFigures():
            return f"{_NO_WINNER}. Nobody was shown to beat {listed(figures.unseparated)}.{_if_open(outcome)}"
    return Phrase(in_words(figures, outcome, subject), ".")


def _sure(p: Fraction, outcome: str) -> str:
    return _if_open(outcome) or luck(p, outcome == "holds")


def _if_open(outcome: str) -> str:
    return " Answers that could not be used leave it open." if outcome == "undetermined" else ""


def _one_sided(subject: Subject, lead: int) -> str:
    direction = getattr(subject.spec, "direction", "either")
    if (direction == "greater" and lead < 0) or (direction == "less" and lead > 0):
        return f" The test looked only for a lead for {subject.sides.up if lead < 0 else subject.sides.down}."
    return ""


def _fooled(subject: Subject) -> str:
    return (
        " Luck would fool this test at most "
        f"{odds(Fraction(getattr(subject.spec, 'alpha', 1))).removeprefix('about ')}."
    )


def _margin(subject: Subject, figures: MarginTestFigures, holds: bool) -> Phrase:
    spec = subject.spec
    assert isinstance(spec, MarginTest)
    gap = f"A true gap of {float(100 * spec.margin):.3g} in a hundred, which is the margin,"
    ruled_out = f" {gap} is ruled out: luck would hide it this well {odds(figures.p)}."
    sure = ruled_out if holds else f" {gap} is not ruled out."
    if not figures.sides:
        same = len({call.item.key for call in subject.calls if call.item.text == call.item.rival})
        unchanged = f" On {same:,} the two texts are the same." if same else ""
        return Phrase(counts(subject, figures.positive, figures.negative, figures.ties), unchanged, sure)
    names, won = changed_levels({"arm": spec.arm} | spec.where, spec.minus[0]), subject.sides.up
    new, old = (
        f"{name} chose {won} on {units.in_favour:,} of {units.in_favour + units.against + units.split:,} rows"
        for name, units in zip(names, figures.sides, strict=True)
    )
    return Phrase(f"{new}, and {old}.", sure)


def closest_pair(figures: RankingFigures) -> RankedPair:
    """The winner's hardest comparison or, without a winner, the closest among the leaders."""
    if figures.winner:
        return max(
            (each for each in figures.pairs if figures.winner in (each.text, each.rival)), key=lambda each: each.test.p
        )
    leaders = [each for each in figures.pairs if {each.text, each.rival} <= set(figures.unseparated)]
    return max(leaders or figures.pairs, key=lambda each: each.test.p)


def _ranking(subject: Subject, figures: RankingFigures, outcome: str) -> Words:
    names = {name for each in figures.pairs for name in (each.text, each.rival)}
    pair, spec = closest_pair(figures), subject.spec
    test = pair.test
    said = _counts_and_sizes(subject.within(text=pair.text, rival=pair.rival), test)
    # Any of the candidates might have come out ahead.
    is_each = isinstance(spec, Ranking) and spec.winner == "each"
    p = min(Fraction(1), test.p * len(names) / 2) if is_each else pair.p_adjusted
    if len(names) == 2:
        return Phrase(f"{figures.winner} is the better. " if figures.winner else "", said, _sure(p, outcome))
    if figures.winner:
        return Phrase(f"{figures.winner} is the best of {len(names)}. In its closest contest: ", said, luck(p, True))
    if names == set(figures.unseparated):
        return f"{_NO_WINNER}, and any of the {len(names)} may be the best.{_if_open(outcome)}"
    return f"{_NO_WINNER}. The top tier is {listed(figures.unseparated, 6)}.{_if_open(outcome)}"
