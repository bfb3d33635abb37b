"""From findings to conclusions: families, gates, claims, readings, and the analysis again without some votes."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple

from .findings import KINDS
from .outcomes import Result, decide, significant
from .plan import Version
from .record import Json
from .stats import holm
from .votes import Pool, Query, Where, grouped

WORDS = {True: "holds", False: "fails", None: "undetermined"}
OPEN = "The votes do not determine the outcome, so no registered reading applies and nothing is claimed."
UNFORESEEN = "No reading was registered for this outcome, so nothing is claimed."
# The kinds whose guarantee needs a sample of fixed size. So does a rate with an alpha.
INFERRING = {"sign-flip", "sign", "permutation", "equivalence", "not-worse", "dose", "ranking", "agreement"}
INFERRING |= {"count", "corrected"}


@dataclass
class Found:
    """A finding before any gate acts on it."""

    figures: Json
    outcome: bool | None
    reason: str | None
    jurors: set[str]
    stages: set[str]  # Those that it reads.
    too_void: bool


def kleene(rule: Json, outcome: Callable[[str], bool | None]) -> bool | None:
    terms = [outcome(name) for name in rule["all"]]
    terms += [None if (value := outcome(name)) is None else not value for name in rule["none"]]
    if options := [outcome(name) for name in rule["any"]]:
        terms.append(decide(True in options, None not in options))
    return decide(all(terms), False in terms)


class Marks(NamedTuple):
    """What the record as a whole gives a label to."""

    moved: set[str]  # Jurors that answered from several servers.
    drifted: set[str]
    changed: set[str]  # Findings and claims that the parent had not registered.

    def labels(self, jurors: list[tuple[str, Json]], unregistered: bool) -> list[str]:
        """The labels that come before those of gates."""
        names = {name for name, _ in jurors}
        kinds = {"simulated" if juror["scripted"] else juror["provider"] for _, juror in jurors}
        applies = {
            "SIMULATED": "simulated" in kinds,
            "IMPORTED": kinds & {"imported", "column"},
            "UNREGISTERED": unregistered,
            "SEVERAL SERVERS": names & self.moved,
            "DRIFTED": names & self.drifted,
        }
        return [label for label in applies if applies[label]]


def reported(entry: Json) -> Json:
    """A finding or a group names a winner or a lowest dose only if it holds."""
    return entry | {key: None for key in ("lowest", "winner") if key in entry and entry["outcome"] != "holds"}


def within(claims: Json, name: str) -> set[str]:
    """A name, and every finding and claim under it."""
    parts = [claims[name][key] for key in ("all", "any", "none") if name in claims]
    return {name}.union(*(within(claims, part) for part in itertools.chain(*parts)))


def finding_specs(version: Version, registered: bool) -> Json:
    return {name: spec for name, spec in version.design["findings"].items() if not (registered and spec["addendum"])}


def halting_gates(version: Version, registered: bool) -> "Gates":
    """The `stop` and `void` gates on the votes so far, with no more findings than they need."""
    specs, claims = finding_specs(version, registered), version.design["claims"]
    needed = set[str]().union(*(within(claims, gate["requires"]) for gate in version.halting.values()))
    families = {specs[name]["family"] for name in needed & specs.keys() if specs[name]["family"]}
    return Gates(version, {n: s for n, s in specs.items() if n in needed or s["family"] in families}, version.halting)


class Gates:
    """Findings as they are before any gate acts, and the gates' states."""

    def __init__(self, version: Version, specs: Json, gates: Json) -> None:
        self.version, self.design, self.specs, self.gates = version, version.design, specs, gates
        self.claims = self.design["claims"]
        self.owing = {call.stage for call in version.every if call.owed}
        self.pool = Pool(version, {})
        self.found = self.find(self.pool)
        self.barred: dict[str, str] = {}  # What the gates make undetermined, and why. Gates are decided without it.
        self.states = {name: self.gate_state(gate) for name, gate in gates.items()}

    def judge(self, name: str, query: Query, bound: bool) -> Result:
        if name not in self.version.played:
            return KINDS[query.spec["test"]](query) if query.spec["test"] in KINDS else ({}, None)
        figures, outcome, query.read = self.version.played[name]
        undone = query.pool is not self.pool or (
            bound and query.spec["missing"] == "exclude" and query.counts()["void"]
        )
        return dict(figures), None if undone else outcome

    def borrows(self, name: str, query: Query) -> bool:
        """Whether it infers from calls that another finding chose by their votes."""
        kind, played = query.spec["test"], self.version.played
        infers = name not in played and (kind in INFERRING or (kind == "rate" and query.spec["alpha"] is not None))
        return infers and any(not query.read.isdisjoint(other.due) for other in played.values())

    def find(self, pool: Pool, bound: bool = False) -> dict[str, Found]:
        found = {}
        for name, spec in self.specs.items():
            query = pool.query(spec, bound)
            figures, outcome = self.judge(name, query, bound)
            read, sense, stages = query.read, spec["sense"], {call.stage for call in query.read}
            limits = [self.design["arms"][arm]["admissible"] for arm in {call.item["arm"] for call in read}]
            exempt = not sense or spec.get("of") in ("void", "first", "consistent", "repeated")
            reasons = {
                "incomplete": self.owing & {*spec["needs"], *stages},
                "no votes": not read,
                "descriptive": spec["descriptive"] or self.borrows(name, query),
                "comparator": not exempt and any(a is not None and sense not in a for a in limits),
            }
            figures |= query.counts()
            reason = next(filter(reasons.get, reasons), None)
            found[name] = Found(figures, outcome, reason, {call.juror for call in read}, stages, query.too_void())
        tests = (n for n, s in self.specs.items() if s["family"] and s["test"] in ("sign-flip", "sign", "permutation"))
        for names in grouped(tests, lambda name: self.specs[name]["family"]).values():
            members = [found[name] for name in names]
            largest = holm([Fraction(1) if m.reason == "incomplete" else m.figures["p"] for m in members])
            smallest = holm([Fraction(0) if m.reason == "incomplete" else m.figures["p_smallest"] for m in members])
            for name, p, least in zip(names, largest, smallest, strict=True):
                found[name].figures["p_adjusted"], found[name].outcome = p, significant(p, least, self.specs[name])
        return found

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
        return within(self.claims, name).difference(self.claims)

    def waits(self, name: str) -> bool:
        return any(self.found[finding].reason == "incomplete" for finding in self.under(name))

    def gate_state(self, gate: Json) -> str:
        outcome = self.outcome(gate["requires"])
        if outcome is None and self.waits(gate["requires"]):
            return "pending"
        return "passed" if outcome or (outcome is None and gate["if_undetermined"] == "pass") else "failed"

    def stages(self, gate: str) -> set[str]:
        under = self.under(self.gates[gate]["requires"])
        return {stage for name in under for stage in (*self.found[name].stages, *self.specs[name]["needs"])}

    def later_stages(self, gate: str) -> list[str]:
        """Those that come after all of a gate's own."""
        own = self.stages(gate)
        return list(itertools.takewhile(lambda stage: stage not in own, reversed(self.version.stages)))

    def holding_back(self, stage: str | None) -> list[str]:
        """The gates that have failed, or that a stage has to wait for."""
        return [
            name
            for name, state in self.states.items()
            if state == "failed" or (state == "pending" and stage in self.later_stages(name))
        ]

    def decided_on(self, stage: str) -> list[str]:
        return [name for name, state in self.states.items() if state != "pending" and stage in self.stages(name)]


class Analysis(Gates):
    def __init__(self, version: Version, form: int, marks: Marks, registered: "Analysis | None" = None) -> None:
        """Given the registered analysis, this is the unregistered one. `form` is the format of the results."""
        super().__init__(version, finding_specs(version, not registered), version.design["gates"])
        self.form, self.marks, self.unregistered = form, marks, registered is not None
        if form >= 2:
            behind = (name for gate in version.halting for name in self.behind(gate))
            self.barred = {name: "behind a gate" for name in behind if not self.waits(name)}
        if voiding := [gate["requires"] for gate in self.failed("void")]:
            below = (within(self.claims, root) if form >= 2 else self.under(root) for root in voiding)
            spared = set(voiding).union(*below)
            self.barred |= {name: "void run" for name in [*self.specs, *self.claims] if name not in spared}
        self.withheld = self.withholds("failed", "pending")
        if registered:
            self.withheld |= registered.withheld if form >= 2 else registered.withholds("failed")
        self.barred |= dict.fromkeys(self.withheld, "withheld")

    def behind(self, gate: str) -> set[str]:
        """The findings behind a `stop` or `void` gate, unless it has passed."""
        others, state = self.specs.keys() - self.under(self.gates[gate]["requires"]), self.states[gate]
        if self.gates[gate]["otherwise"] == "void":
            # It hides nothing if it waits for a stage that will never run.
            stops = (n for n, g in self.gates.items() if (g["otherwise"], self.states[n]) == ("stop", "failed"))
            never = any(self.stages(gate).intersection(self.later_stages(stop)) for stop in stops)
            return others if state == "pending" and not never else set()
        later = self.later_stages(gate) if state != "passed" else []
        return {name for name in others if self.found[name].stages.intersection(later)}

    def withholds(self, *states: str) -> dict[str, str]:
        """Each figure that a gate in one of these states withholds, with the first such gate."""
        gates = [n for n, gate in self.gates.items() if gate["otherwise"] == "withhold" and self.states[n] in states]
        return {figure: name for name in reversed(gates) for figure in self.gates[name]["figures"]}

    def failed(self, *kinds: str) -> list[Json]:
        return [g for name, g in self.gates.items() if g["otherwise"] in kinds and self.states[name] == "failed"]

    def labels(self, jurors: set[str], figures: set[str], changed: bool = False) -> list[str]:
        texts = set()
        for name, gate in self.gates.items():
            if gate["otherwise"] == "label" and figures.intersection(gate["figures"]):
                if self.states[name] == "failed":
                    texts.add(gate["text"] or f"the gate {name} failed")
                elif self.states[name] == "pending" and self.form >= 2:
                    texts.add(f"the gate {name} is pending")
        own = [(name, self.version.jurors[name]) for name in jurors]
        return self.marks.labels(own, self.unregistered or changed) + sorted(texts)

    def reason(self, name: str) -> str:
        """Why an undetermined finding or claim is so."""
        if name in self.barred or name in self.found:
            return self.barred.get(name) or self.found[name].reason or "open"
        if self.waits(name):
            return "incomplete"
        return "behind a gate" if "behind a gate" in map(self.barred.get, self.under(name)) else "open"

    def conclusion(self, name: str) -> Json:
        outcome, jurors = self.outcome(name), {j for finding in self.under(name) for j in self.found[finding].jurors}
        return {
            "outcome": WORDS[outcome],
            "reason": self.reason(name) if outcome is None else None,
            "labels": self.labels(jurors, within(self.claims, name), name in self.marks.changed),
        }

    def by_juror(self, name: str) -> Json:
        spec, groups = self.specs[name], {}
        jurors = {call.juror for call in self.pool.select(self.pool.query(spec).where)}
        silent = spec["test"] == "count" or name in self.barred or self.found[name].reason
        for juror in sorted(jurors) if len(jurors) <= 100 and spec["test"] in KINDS else ():
            query = self.pool.query(spec).changed({"juror": [juror]})
            figures, outcome = KINDS[spec["test"]](query)
            if query.read:
                groups[juror] = reported({"outcome": WORDS[None if silent or query.too_void() else outcome]} | figures)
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
            if name in self.version.played:
                entry["groups"] = {"+".join(factors): {} for factors in spec["by"]}
            else:
                entry["groups"] = {"juror": self.by_juror(name)} if ["juror"] in spec["by"] else {}
            if spec["missing"] == "exclude":
                entry["bounded"] = WORDS[self.outcome(name, bound)]
        for topic, rules in grouped(self.design["readings"].items(), lambda pair: pair[1]["topic"]).items():
            outcomes = {name: kleene(rule, self.outcome) for name, rule in rules}
            texts = [rule["text"] for name, rule in rules if outcomes[name]]
            text = " ".join(texts) if texts else OPEN if None in outcomes.values() else UNFORESEEN
            readings[topic] = {"names": [name for name in outcomes if outcomes[name]], "text": text}
        for name, rule in self.design["predictions"].items():
            outcome = kleene(rule, self.outcome) if all(map(self.outcome, rule["given"])) else None
            word = {True: "held", False: "falsified", None: "untested"}[outcome]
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
        cards, card = {}, self.design["card"]
        for juror in self.version.jurors if card else ():
            words = {n: f.get("groups", {}).get("juror", {}).get(juror, {}).get("outcome") for n, f in findings.items()}
            flaws = [name for name in card["wants"] if words.get(name) == "fails"]
            cards[juror] = {"flaws": flaws + [name for name in card["fears"] if words.get(name) == "holds"]}
        sensitivity = {name: self.without(entry["without"]) for name, entry in self.design["sensitivity"].items()}
        extras = {"sensitivity": sensitivity, "cards": cards}
        if first := next((f for f in findings.values() if f["test"] == "corrected"), None):
            groups = first.get("groups", {}).get("juror", {})
            extras["corrected"] = {
                juror: {key: value for key, value in group.items() if key != "outcome"} | {"labels": group["labelled"]}
                for juror, group in groups.items()
            }
        return extras
