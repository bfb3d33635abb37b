"""The account of the materials, which `check` and the report both give."""

from collections.abc import Iterator

from voirdire.design.materials import Adjudication
from voirdire.design.model import Design
from voirdire.materials.log import ArmLog, MaterialsLog, MaterialsSummary, PairProfile, PassageProfile
from voirdire.report.blocks import Block, Bullets, Paragraph, Table

_WRITERS = {"published": "published", "author": "the author's own", "model": "model-written", None: ""}
_PROFILES_SHOWN = 12


def _counted(counts: dict[str, int]) -> str:
    return ", ".join(f"{count} {name}" for name, count in counts.items())


def summary(materials: MaterialsSummary, design: Design) -> Iterator[Block]:
    log = materials.log
    yield from _texts(log, design)
    for name, chunks in materials.segments.items():
        admitted = [f"{c.label} ({c.end - c.start} loci, {c.differing} differ)" for c in chunks if c.label]
        yield Paragraph(f"Segments {name}: {len(admitted)} of {len(chunks)} chunks admitted. {', '.join(admitted)}")
    arms = [
        [name, design.role(name), str(arm.items), _counted(arm.types), "; ".join(_arm_remarks(name, arm, design))]
        for name, arm in log.arms.items()
    ]
    yield Table(["Arm", "Role", "Items", "Edits", "Remarks"], arms)
    yield Bullets(list(_premises(log, design)))
    overlaps = [
        [
            design.overlaps[name].text,
            comparator,
            f"{each.shared} of {design.overlaps[name].n} tokens",
            f"{each.longest_run} ({each.content_words} content words)",
            each.run or "unread",
        ]
        for name, gate in log.overlaps.items()
        for comparator, each in gate.items()
    ]
    yield Table(["Overlap of", "With", "Shared runs", "Longest run", "Its words"], overlaps)
    audits = [
        [name, translation, f"{each.matched}/{each.facts}", "; ".join(_ruling(*flag) for flag in each.flags.items())]
        for name, audit in log.landmark_audits.items()
        for translation, each in audit.items()
    ]
    yield Table(["Landmark audit", "Translation", "Facts matched", "Flags"], audits)


def _texts(log: MaterialsLog, design: Design) -> Iterator[Block]:
    rows = []
    for name, text in log.texts.items():
        spec = design.texts[name]
        cleaning = f"unread; SHA-256 {text.sha256[:16]}" if spec.blind else _counted(text.counts)
        rows.append([name, _WRITERS[spec.provenance], str(text.words), cleaning])
    yield Table(["Text", "Provenance", "Words", "Cleaning"], rows)
    titles = {name: " | ".join(text.titles[:6]) for name, text in log.texts.items() if text.titles}
    yield Paragraph("; ".join(f'Titles stripped from {name}: "{each}"' for name, each in titles.items()), "aside")
    repaired = ((name, each) for name, text in design.texts.items() if not text.blind for each in text.repairs)
    yield Bullets([f'Repair in {name}: "{each.find}" → "{each.replace}". {each.note}' for name, each in repaired])
    tables = {name: text for name, text in design.texts.items() if text.provenance and name in log.tables}
    yield Bullets([f"The table {name} is {_WRITERS[text.provenance]}." for name, text in tables.items()])
    cut = {name: each for name, each in log.passages.items() if name in design.passages}
    yield Table(["Passage", "Of", "Words"], [[name, each.text, str(each.words)] for name, each in cut.items()])
    removed = {name: each.removed for name, each in log.passages.items() if each.removed}
    yield Bullets(
        [
            f'Taken out of {name} as a title, number or footnote ({len(lines)}): "{" | ".join(lines[:6])}"'
            for name, lines in removed.items()
        ]
    )


def _ruling(fact: str, ruling: Adjudication | None) -> str:
    if ruling is None:
        return f"{fact}: not adjudicated"
    return f"{fact}: {'damage' if ruling.damage else 'not damage'} ({ruling.reason})"


def _arm_remarks(name: str, log: ArmLog, design: Design) -> Iterator[str]:
    yield from (f"{count} skipped: {why}" for why, count in log.skipped.items())
    if log.without_a_call:
        yield f"{log.without_a_call} decided without a call"
    if any(file.author == "model" for file in log.edit_files.values()):
        yield "edits are model-written"
    if log.taken_in_bulk:
        yield f"{log.taken_in_bulk} drafted edits were not reviewed"
    if log.awaiting_review:
        yield f"{log.awaiting_review} drafted edits await review"
    if allowed := design.arms[name].admissible:
        yield f"admissible: {', '.join(allowed)}"
    if flagged := sum(bool(profile.flags) for profile in log.profiles.values()):
        yield f"{flagged} of {len(log.profiles)} profiled items differ at a glance"


def _premises(log: MaterialsLog, design: Design) -> Iterator[str]:
    for name, operator in design.operators.items():
        if operator.basis:
            yield f"Basis of {name}: {operator.basis}"
        if operator.asserts:
            yield f"Asserted by the author of {name}, not measured: {'; '.join(operator.asserts)}."
    for name, each in log.mechanisms.items():
        yield f"Mechanical {name} edits ({', '.join(each.languages or ['any language'])}): {each.basis}."
    yield from (f"Parity in {name}: {arm.parity}" for name, arm in design.arms.items() if arm.parity)


def profiles(materials: MaterialsLog) -> Iterator[Block]:
    head = ["Item", "", "Words", "Sentences", "Paragraphs", "Punctuation", "British / American", "Only here", "Remarks"]
    for arm, log in materials.arms.items():
        rows = []
        for item, profile in list(log.profiles.items())[:_PROFILES_SHOWN]:
            rows.append([item, "text", *_profile(profile.text), ""])
            rows.append(["", "rival", *_profile(profile.rival), "; ".join(_profile_remarks(profile))])
        more = f": {_PROFILES_SHOWN} of {log.items} items; the JSON has more" if log.items > _PROFILES_SHOWN else ""
        yield Table(head, rows, arm + more, style="small")


def _profile_remarks(profile: PairProfile) -> Iterator[str]:
    yield f"length {profile.length_difference:+.0%}"
    if profile.types is not None:
        yield f"{profile.sites_per_100_words} sites per 100 words: {', '.join(profile.types)}"
    yield from profile.edits or ()
    yield from profile.flags


def _profile(side: PassageProfile) -> list[str]:
    spelling = f"{side.total_spelling.british} / {side.total_spelling.american}"
    return [
        str(side.words),
        f"{side.sentences} of {side.sentence_mean:.0f} ± {side.sentence_sd:.0f} words",
        str(side.paragraphs),
        " ".join(f"{mark}{count}" for mark, count in side.punctuation.items()),
        " ".join([spelling, *side.spelt_otherwise_there]),
        " ".join(side.own_characters[:30]),
    ]
