"""Taking out of the results each entry in which a value did not reproduce."""

from dataclasses import replace
from typing import TypeVar

from voirdire.analysis.results import ArmResult, ClaimResult, FindingResult, Results, WithdrawnEntry
from voirdire.design.model import Design
from voirdire.record.events import Failure

Entry = TypeVar("Entry")
Detailed = TypeVar("Detailed", ArmResult, FindingResult, ClaimResult)


class Withdrawals:
    """The failures that stand, and what they cover."""

    def __init__(self, failures: list[Failure], design: Design) -> None:
        self.failures, self.design = failures, design
        self.everything = any(not failure.path for failure in failures)
        self.conclusions = [name for name in design.findings if self.everything or self._name("findings", name)]
        self.conclusions += [name for name in design.claims if self.everything or self._name("claims", name)]

    def _name(self, table: str, entry: str) -> bool:
        """Whether a failure names this entry, or its whole table."""
        return any(failure.path[:2] in ([table], [table, entry]) for failure in self.failures)

    def _touch(self, table: str) -> bool:
        return self.everything or any(failure.path[:1] == [table] for failure in self.failures)

    def _emptied(self, table: str, entries: dict[str, Detailed]) -> dict[str, Detailed]:
        return {
            name: replace(entry, detail=WithdrawnEntry()) if self.everything or self._name(table, name) else entry
            for name, entry in entries.items()
        }

    def _thinned(self, table: str, entries: dict[str, Entry]) -> dict[str, Entry]:
        """What is derived from outcomes follows them, and is taken out only where it failed itself."""
        return {name: entry for name, entry in entries.items() if not self._name(table, name)}

    def applied_to(self, results: Results) -> Results:
        concluded, gates = results.registered, {}
        for name, gate in concluded.gates.items():
            rests_on_one = {gate.requires, *self.design.findings_under(gate.requires)}.intersection(self.conclusions)
            gates[name] = replace(gate, state="withdrawn") if rests_on_one else gate
        no_spend = replace(results.spend, usd=None, assumed_usd=None, stages={}, jurors={})
        return replace(
            results,
            withdrawn=self.failures,
            spend=no_spend if self._touch("spend") else results.spend,
            people=None if self._touch("people") else results.people,
            against_people=None if self.everything else results.against_people,
            corrected=None if self._touch("corrected") or self._touch("findings") else results.corrected,
            unregistered=None if self._touch("unregistered") else results.unregistered,
            families=self._thinned("families", results.families),
            sensitivity=self._thinned("sensitivity", results.sensitivity),
            leave_one_out=self._thinned("leave_one_out", results.leave_one_out),
            cards=self._thinned("cards", results.cards),
            registered=replace(
                concluded,
                arms=self._emptied("arms", concluded.arms),
                findings=self._emptied("findings", concluded.findings),
                claims=self._emptied("claims", concluded.claims),
                gates=self._thinned("gates", gates),
                readings=self._thinned("readings", concluded.readings),
                predictions=self._thinned("predictions", concluded.predictions),
            ),
        )
