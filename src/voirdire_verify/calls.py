"""Check a manifest's calls and prompts against its design."""

import itertools
import re
from collections import Counter
from collections.abc import Callable

from .cells import cell_of
from .plan import CHAT, Call, Version, pieces
from .record import Json, require, sha256


def judges(version: Version) -> Callable[[str, Json], bool]:
    """Whether a juror of an item's arm has calls on it. A column needs its cells, and a labeller a sampled row."""
    design, rows = version.design, {}
    if version.labellers:
        unedited = {item["row"] for item in version.manifest["items"] if not item["edits"]}
        drawn = sorted(unedited, key=lambda row: sha256(f"{design['seed']} people {row}".encode()))
        people, labellers = design["people"], list(dict.fromkeys(design["people"]["jurors"]))
        drawn = drawn[: people["sample"]]
        shared = len(drawn) if people["overlap"] is None else people["overlap"]
        rows = {name: {*drawn[:shared], *drawn[shared + n :: len(labellers)]} for n, name in enumerate(labellers)}

    def has_calls(juror: str, item: Json) -> bool:
        if juror in version.labellers and (item["edits"] or item["row"] not in rows[juror]):
            return False
        name = version.columns.get(juror)
        return name is None or (not item["edits"] and all(cell_of(item, name, own) for own in item["names"] if own))

    return has_calls


def check_shared(version: Version) -> None:
    for call in version.every:
        if (first := version.calls[call.id]) is not call:
            same = [(c.subject, c.replicate, version.shown(c)) for c in (first, call)]
            require(same[0] == same[1], f"the calls with the id {call.id} do not ask the same")


def sole_orders(version: Version, calls: list[Call]) -> dict[tuple[int, str], str]:
    """The order in which each juror with `one_order` sees each item."""
    orders: dict[tuple[int, str], str] = {}
    balance: Counter[tuple[str, str]] = Counter()
    for call in calls:
        if call.juror in version.one_order:
            require(not call.replicate, f"{call.juror} sees one order, and so has no repeats")
            if (key := (call.cell[0], call.juror)) not in orders and call.standing is None:
                balance[call.juror, call.item["arm"]] += call.turn
            same = orders.setdefault(key, call.order) == call.order
            require(same, f"{call.juror} sees {call.item['arm']}/{call.item['id']} in both orders")
    for (juror, arm), excess in balance.items():
        require(abs(excess) <= 1, f"the orders that {juror} sees in {arm} are not balanced")
    return orders


def repeats_due(version: Version) -> int:
    """How many repeats the design asks for. With a parent, that is no more than there are calls to repeat."""
    design = version.design
    if not (repeats := design["repeats"]):
        return 0
    wanted: int = repeats["calls"]
    if not design["parent"]:
        return wanted
    arms, barred = repeats["arms"] or design["arms"], version.blind | version.one_order | version.labellers
    firsts = (version.calls[c.id] for c in version.regular)  # A shared id counts only in the arm of its first call.
    ids = {c.id for c in firsts if c.standing is None and c.item["arm"] in arms and c.juror not in barred}
    return min(wanted, len(ids))


def check_calls(version: Version) -> None:
    design, items = version.design, version.manifest["items"]
    calls = [call for call in version.every if not call.is_recheck]  # Those are held against the manifest's `reuse`.
    require(len({(item["arm"], item["id"]) for item in items}) == len(items), "two items of an arm share an id")
    require(all(call.order in version.orders and call.replicate in (0, 1) for call in calls), "a call is malformed")
    left = Counter((call.stage, call.cell, call.order) for call in calls if not call.replicate)
    require(max(left.values(), default=1) == 1, "a call is planned twice")
    check_shared(version)
    if version.imported:
        return
    has_calls, sole = judges(version), sole_orders(version, calls)
    stages = {name: stage["arms"] for name, stage in design["stages"].items()} or {"main": list(design["arms"])}
    blocks = [(stage, arm, design["arms"][arm]["conditions"]) for stage, arms in stages.items() for arm in arms]
    blocks += [(stage, addendum["arm"], addendum["conditions"]) for stage, addendum in design["addenda"].items()]
    for stage, arm, conditions in blocks:
        indices = [index for index, item in enumerate(items) if item["arm"] == arm]
        jurors = design["arms"][arm]["jurors"] or version.jurors
        # A name that is listed twice still has one call.
        for cell in itertools.product(indices, *map(dict.fromkeys, (conditions or design["conditions"], jurors))):
            index, condition, juror = cell
            item, own = items[index], version.jurors[juror]["conditions"]
            orders = version.orders[:1] if version.is_lone(item) else version.orders
            if juror in version.one_order:
                orders = (sole.get((index, juror), orders[0]),)
            for order in orders if has_calls(juror, item) and (not own or condition in own) else ():
                if not left.pop((stage, cell, order), 0):
                    require(False, f"{arm}/{item['id']} has no {order} call for {juror} under {condition}")
    require(not left, "there are calls that the design does not ask for")

    again = [call for call in calls if call.replicate]
    cells = {call.cell for call in again}
    regular = {(c.cell, c.order): c.prompt for c in calls if c.cell in cells and c.stage in stages and not c.replicate}
    for call in again:
        original = regular.get((call.cell, call.order))
        require(call.stage in ("repeats", "probe") and original == call.prompt, f"{call.id} repeats no regular call")
    repeats = sum(call.stage == "repeats" for call in again)
    require(repeats == repeats_due(version), "the number of repeats is not the design's")
    for juror, count in Counter(call.juror for call in again if call.stage == "probe").items():
        require(version.jurors[juror]["provider"] in CHAT and count <= design["probe"]["calls"], "too many probes")


def check_prompts(version: Version) -> None:
    task = version.design["task"]
    calls = () if version.imported else (call for call in version.every if call.juror not in version.columns)
    uses = {(c.prompt["system"], c.prompt["user"], c.condition, c.juror, bool(c.item["source"].strip())) for c in calls}
    for system, user, condition, juror, has_source in sorted(uses):
        preamble, own = version.design["conditions"][condition]["preamble"], version.jurors[juror]["prompt"]
        if own:
            values = {"question": task["question"], "preamble": preamble}
            same = made_from(own["system"], values, system) and made_from(own["user"], values, user)
            require(same, f"a prompt of {juror} is not its own template, filled with the question and the preamble")
        else:
            texts = {"question": task["question"], "instructions": task["instructions"]}
            texts |= {f"wording of {sense}": wording for sense, wording in task["senses"].items()}
            for name, text in texts.items():
                require(text.strip() in system or text.strip() in user, f"a prompt lacks the task's {name}")
            due = (task["show_source"] and has_source) or "source" in placeholders(preamble, *texts.values())
            require(
                ("source" in placeholders(system, user)) == due, f"a prompt {'hides' if due else 'shows'} the source"
            )
        shown = placeholders(system, user).issuperset(version.passages)
        require(shown, f"a prompt does not show {'its passage' if version.single else 'both passages'}")
        require(preamble.strip() in system + user, f"a prompt lacks the preamble of its condition, {condition}")


def placeholders(*templates: str) -> set[str]:
    return {name for template in templates for name in pieces(template)[2::3]}


def made_from(template: str, values: dict[str, str], prompt: str) -> bool:
    """Whether a prompt is the template, filled with these values and with any text for `format`."""
    parts = pieces(template)
    pattern = re.escape(parts[0])
    for whole, name, after in zip(parts[1::3], parts[2::3], parts[3::3], strict=True):
        pattern += (".*" if name == "format" else re.escape(values.get(name, whole))) + re.escape(after)
    return bool(re.fullmatch(pattern, prompt, re.DOTALL))
