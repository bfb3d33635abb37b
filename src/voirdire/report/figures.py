"""A finding's figures, in words."""

from itertools import combinations

from voirdire.exact import Json
from voirdire.report.blocks import interval, number, probability, share

_REASONS = {
    "incomplete": "it reads a stage that is not complete",
    "open": "void votes or other findings leave it open",
    "no votes": "it has no votes",
    "void run": "the run is void",
}


def verdict(entry: Json) -> str:
    reason = entry.get("reason")
    if reason in ("withheld", "withdrawn"):
        return str(reason).upper()
    return str(reason if reason in ("descriptive", "comparator") else entry["outcome"])


def remarks(entry: Json) -> str:
    why = [_REASONS[entry["reason"]]] if entry.get("reason") in _REASONS else []
    why += [f"by the gate {entry['withheld']}"] if entry.get("withheld") else []
    if entry.get("void"):
        handled = (
            f"left out; filled in every way it {entry['bounded']}" if "bounded" in entry else "filled in every way"
        )
        why.append(f"void votes: {entry['void']}, {handled}".replace("it undetermined", "it is undetermined"))
    return "; ".join([*entry["labels"], *why])


def in_words(test: str, figures: Json) -> str:
    """The figures of a finding or of one of its groups. There are none if it is withheld, withdrawn or owed."""
    if "withheld" in figures or "withdrawn" in figures:
        return ""
    if test in ("dose", "ranking") and figures["outcome"] == "undetermined":
        return "no verdict"
    match test:
        case "count":
            units = figures["units"]
            null = f"; by chance {probability(figures['null'])}" if "null" in figures else ""
            return f"{units['for']} for, {units['against']} against, {units['split']} split{null}"
        case "dose":
            return f"lowest dose detected: {figures['lowest'] or 'none'}"
        case "ranking":
            return f"the winner is {figures['winner']}" if figures["winner"] else _no_winner(figures)
        case "rate":
            chance = f"; chance is {number(figures['chance'])}" if "chance" in figures else ""
            return f"{share(figures['count'], figures['of'])} {interval(figures['interval'])}{chance}"
        case "decided":
            return f"{figures['value']} of {figures['of']} for the text, {figures['rival']} for the rival"
        case "drop":
            return f"{number(figures['value'], signed=True)} points"
        case "scale":
            return f"SD {number(figures['sd'])}, {figures['distinct']} distinct scores"
    counts = (
        f"{figures['positive']} up, {figures['negative']} down, {figures['ties']} tied; " if "ties" in figures else ""
    )
    rounded = "" if figures.get("exact", True) else " (rounded up)"
    holm = f", after Holm {probability(figures['p_adjusted'])}" if "p_adjusted" in figures else ""
    return f"{counts}p = {probability(figures['p'])}{rounded}{holm}"


def _no_winner(ranking: Json) -> str:
    met = [{pair["text"], pair["rival"]} for pair in ranking["pairs"]]
    strangers = [" and ".join(pair) for pair in combinations(ranking["unseparated"], 2) if set(pair) not in met]
    never = f" (never compared: {'; '.join(strangers[:3])})" if strangers else ""
    return f"cannot separate {', '.join(ranking['unseparated'])}{never}"
