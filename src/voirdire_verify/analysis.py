"""From findings to conclusions: families, gates, claims, readings, and the analysis again without some votes."""

import itertools
import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from fractions import Fraction

from .findings import KINDS, decide, significant
from .plan import Version
from .record import Json
from .stats import holm
from .votes import Pool, Query, Where, factor, grouped, levels

WORDS = {True: "holds", False: "fails", None: "undetermined"}
OPEN = "The votes do not determine the outcome, so no registered reading applies and nothing is claimed."
UNFORESEEN = "No reading was registered for this outcome, so nothing is claimed."


@dataclass
class Found:
    """A finding before any gate acts on it."""

    figures: Json
    outcome: bool | None
    reason: str | None
    jurors: set[str]
    too_void: bool


def kleene(rule: Json, outcome: Callable[[str], bool | None]) -> bool | None:
    terms = [outcome(name) for name in rule["all"]]
    terms += [None if (value := outcome(name)) is None else not value for name in rule["none"]]
    if options := [outcome(name) for name in rule["any"]]:
        terms.append(decide(True in options, None not in options))
    return decide(all(terms), False in terms)


def juror_labels(jurors: Iterable[Json]) -> list[str]:
    kinds = {"simulated" if juror.get("scripted") else juror["provider"] for juror in jurors}
    return [kind.upper() for kind in ("simulated", "imported") if kind in kinds]


def reported(entry: Json) -> Json:
    """A finding or a group names a winner or a lowest dose only if it holds."""
    return entry | {key: None for key in ("lowest", "winner") if key in entry and entry["outcome"] != "holds"}


class Analysis:
    def __init__(self, version: Version, registered: "Analysis | None" = None) -> None:
        """Given the registered analysis, this is the unregistered one."""
        self.version, self.design, self.unregistered = version, version.design, registered is not None
        self.specs = {name: s for name, s in self.design["findings"].items() if registered or not s["addendum"]}
        self.claims, self.gates = self.design["claims"], self.design["gates"]
        self.owing = {call.stage for call in version.calls.values() if call.owed}
        self.pool = Pool(version, {})
        self.found = self.find(self.pool, whole=True)
        self.barred: dict[str, str] = {}  # What the gates make undetermined, and why. Gates are decided without it.
        self.states = {name: self.gate_state(gate) for name, gate in self.gates.items()}
        if voiding := [gate["requires"] for gate in self.failed("void")]:
            spared = {*voiding, *(name for root in voiding for name in self.under(root))}
            self.barred = {name: "void run" for name in [*self.specs, *self.claims] if name not in spared}
        self.withheld = self.withholds("failed", "pending") | (registered.withholds("failed") if registered else {})
        self.barred |= dict.fromkeys(self.withheld, "withheld")

    def withholds(self, *states: str) -> dict[str, str]:
        """Each figure that a gate in one of these states withholds, with the first such gate."""
        gates = [n for n, gate in self.gates.items() if gate["otherwise"] == "withhold" and self.states[n] in states]
        return {figure: name for name in reversed(gates) for figure in self.gates[name]["figures"]}

    def query(self, pool: Pool, spec: Json, bound: bool = False, whole: bool = False) -> Query:
        where = ({"arm": spec["arm"]} if spec["arm"] else {}) | spec["where"]
        return Query(pool, spec, where, spec["missing"] == "exclude" and not bound, whole)

    def find(self, pool: Pool, bound: bool = False, whole: bool = False) -> dict[str, Found]:
        found = {}
        for name, spec in self.specs.items():
            query = self.query(pool, spec, bound, whole)
            figures, outcome = KINDS[spec["test"]](query) if spec["test"] in KINDS else ({}, None)
            read, sense = query.read, spec.get("sense")
            limits = [self.design["arms"][arm]["admissible"] for arm in {call.item["arm"] for call in read}]
            exempt = not sense or spec.get("of") in ("void", "first", "consistent", "repeated")
            reasons = {
                "incomplete": self.owing & {*spec["needs"], *(call.stage for call in read)},
                "no votes": not read,
                "descriptive": spec["descriptive"],
                "comparator": not exempt and any(a is not None and sense not in a for a in limits),
            }
            figures |= {"votes": len(read), "void": sum(call.vote is None for call in read)}
            reason = next(filter(reasons.get, reasons), None)
            found[name] = Found(figures, outcome, reason, {call.juror for call in read}, query.too_void())
        for names in self.families("sign-flip", "sign", "permutation").values():
            members = [found[name] for name in names]
            largest = holm([Fraction(1) if m.reason == "incomplete" else m.figures["p"] for m in members])
            smallest = holm([Fraction(0) if m.reason == "incomplete" else m.figures["p_smallest"] for m in members])
            for name, p, least in zip(names, largest, smallest, strict=True):
                found[name].figures["p_adjusted"], found[name].outcome = p, significant(p, least, self.specs[name])
        return found

    def families(self, *tests: str) -> dict[str, list[str]]:
        names = (name for name, spec in self.specs.items() if spec["test"] in tests and spec["family"])
        return grouped(names, lambda name: self.specs[name]["family"])

    def outcome(self, name: str, found: dict[str, Found] | None = None) -> bool | None:
        if name in self.barred:
            return None
        if name in self.claims:
            return kleene(self.claims[name], lambda other: self.outcome(other, found))
        finding = (found or self.found)[name]
        return (
            None if finding.reason or finding.too_void or self.found[name].reason == "incomplete" else finding.outcome
        )

    def under(self, name: str) -> set[str]:
        """The findings on which a name rests."""
        return self.within(name).difference(self.claims)

    def within(self, name: str) -> set[str]:
        """A name, and every finding and claim under it."""
        parts = [self.claims[name][key] for key in ("all", "any", "none") if name in self.claims]
        return {name}.union(*map(self.within, itertools.chain(*parts)))

    def waits(self, name: str) -> bool:
        return any(self.found[finding].reason == "incomplete" for finding in self.under(name))

    def gate_state(self, gate: Json) -> str:
        outcome = self.outcome(gate["requires"])
        if outcome is None and self.waits(gate["requires"]):
            return "pending"
        return "passed" if outcome or (outcome is None and gate["if_undetermined"] == "pass") else "failed"

    def failed(self, *kinds: str) -> list[Json]:
        return [g for name, g in self.gates.items() if g["otherwise"] in kinds and self.states[name] == "failed"]

    def labels(self, jurors: Iterable[str], figures: set[str]) -> list[str]:
        texts = {
            gate["text"] or f"the gate {name} failed"
            for name, gate in self.gates.items()
            if gate["otherwise"] == "label" and self.states[name] == "failed" and figures & set(gate["figures"])
        }
        return (
            juror_labels(self.version.jurors[j] for j in jurors) + ["UNREGISTERED"] * self.unregistered + sorted(texts)
        )

    def conclusion(self, name: str) -> Json:
        outcome, under = self.outcome(name), self.under(name)
        own = self.found[name].reason if name in self.found else "incomplete" if self.waits(name) else None
        return {
            "outcome": WORDS[outcome],
            "reason": None if outcome is not None else self.barred.get(name) or own or "open",
            "labels": self.labels(
                {juror for finding in under for juror in self.found[finding].jurors}, self.within(name)
            ),
        }

    def groups(self, name: str, factors: list[str]) -> Json:
        spec, groups = self.specs[name], {}
        calls = self.pool.select(self.query(self.pool, spec).where)
        combinations = {each for call in calls for each in itertools.product(*[levels(call, f) for f in factors])}
        silent = spec["test"] == "count" or name in self.barred or self.found[name].reason
        for combination in sorted(combinations) if len(combinations) <= 100 and spec["test"] in KINDS else ():
            query = self.query(self.pool, spec).changed(
                {f: [level] for f, level in zip(factors, combination, strict=True)}
            )
            figures, outcome = KINDS[spec["test"]](query)
            if query.read:
                word = WORDS[None if silent or query.too_void() else outcome]
                groups["+".join(combination)] = reported({"outcome": word} | figures)
        return groups

    def conclusions(self) -> Json:
        findings, readings, predictions = {}, {}, {}
        bound = (
            self.find(self.pool, bound=True) if any(s["missing"] == "exclude" for s in self.specs.values()) else None
        )
        for name, spec in self.specs.items():
            findings[name] = entry = self.conclusion(name) | {"test": spec["test"], "about": spec["about"]}
            if name in self.withheld or self.waits(name):
                entry |= {"withheld": self.withheld.get(name), "p": None, "value": None}
                continue
            entry |= reported(entry | self.found[name].figures)
            entry["groups"] = {"+".join(by): self.groups(name, by) for by in spec["by"]}
            if spec["missing"] == "exclude":
                entry["bounded"] = WORDS[self.outcome(name, bound)]
        for topic, rules in grouped(self.design["readings"].items(), lambda pair: pair[1]["topic"]).items():
            outcomes = {name: kleene(rule, self.outcome) for name, rule in rules}
            texts = [rule["text"] for name, rule in rules if outcomes[name]]
            text = " ".join(texts) if texts else OPEN if None in outcomes.values() else UNFORESEEN
            readings[topic] = {"names": [name for name in outcomes if outcomes[name]], "text": text}
        for name, rule in self.design["predictions"].items():
            word = {True: "held", False: "falsified", None: "untested"}[kleene(rule, self.outcome)]
            predictions[name] = {"outcome": word, "text": rule["text"], "basis": rule["basis"]}
        claims = {n: self.conclusion(n) | {"text": c["text"], "scope": c["scope"]} for n, c in self.claims.items()}
        keys = "requires", "otherwise", "figures", "text"
        gates = {name: {"state": self.states[name]} | {key: g[key] for key in keys} for name, g in self.gates.items()}
        return {
            "findings": findings,
            "claims": claims,
            "gates": gates,
            "readings": readings,
            "predictions": predictions,
        }

    def without(self, where: Where) -> Json:
        found = self.find(Pool(self.version, where))
        return {name: WORDS[self.outcome(name, found)] for name in [*self.specs, *self.claims]}

    def extras(self, findings: Json) -> Json:
        """What only the registered analysis reports."""
        families, left_out, cards, card = {}, {}, {}, self.design["card"]
        for family, names in self.families("count").items():
            nulls = [self.found[name].figures["null"] for name in names]
            rates = {"bonferroni": min(Fraction(1), sum(nulls)), "independent": 1 - math.prod(1 - p for p in nulls)}
            families[family] = {"findings": names} | rates
        for name, most in ("juror", 10), ("cluster", 12):
            if 2 <= len(values := set(map(factor(name), self.version.calls.values()))) <= most:
                left_out[name] = {value: self.without({name: [value]}) for value in sorted(values)}
        for juror in self.version.jurors if card else ():
            words = {n: f.get("groups", {}).get("juror", {}).get(juror, {}).get("outcome") for n, f in findings.items()}
            flaws = [name for name in card["wants"] if words.get(name) == "fails"]
            cards[juror] = {"flaws": flaws + [name for name in card["fears"] if words.get(name) == "holds"]}
        sensitivity = {name: self.without(entry["without"]) for name, entry in self.design["sensitivity"].items()}
        return {"families": families, "sensitivity": sensitivity, "leave_one_out": left_out, "cards": cards}
