"""The story of the materials, which `check` and the report both tell."""

from collections.abc import Iterator

from voirdire.design.model import Design
from voirdire.exact import Json
from voirdire.report.blocks import Block, Bullets, Paragraph, Table

_WRITERS = {"published": "published", "author": "the author's own", "model": "model-written", None: ""}
_PROFILES_SHOWN = 12


def _counted(counts: Json) -> str:
    return ", ".join(f"{count} {name}" for name, count in counts.items())


def summary(materials: Json, design: Design) -> Iterator[Block]:
    texts = [
        [
            name,
            _WRITERS[spec.provenance],
            str(log["words"]),
            f"unread; SHA-256 {log['sha256'][:16]}" if spec.blind else _counted(log["counts"]),
        ]
        for name, log in materials["texts"].items()
        if (spec := design.texts[name])
    ]
    yield Table(["Text", "Provenance", "Words", "Cleaning"], texts)
    titles = {name: " | ".join(log["titles"][:6]) for name, log in materials["texts"].items() if log["titles"]}
    yield Paragraph("; ".join(f'Titles stripped from {name}: "{each}"' for name, each in titles.items()), "aside")
    repaired = ((name, each) for name, text in design.texts.items() if not text.blind for each in text.repairs)
    yield Bullets([f'Repair in {name}: "{each.find}" → "{each.replace}". {each.note}' for name, each in repaired])
    yield Bullets(
        [
            f"The table {name} is {_WRITERS[t.provenance]}."
            for name, t in design.texts.items()
            if t.provenance and name in materials["tables"]
        ]
    )
    cut = {name: log for name, log in materials["passages"].items() if name in design.passages}
    yield Table(["Passage", "Of", "Words"], [[name, log["text"], str(log["words"])] for name, log in cut.items()])
    yield Bullets(
        [
            f'Taken out of {name} as a title, number or footnote ({len(removed)}): "{" | ".join(removed[:6])}"'
            for name, log in materials["passages"].items()
            if (removed := log["removed"])
        ]
    )
    for name, chunks in materials["segments"].items():
        admitted = ", ".join(
            f"{c['label']} ({c['end'] - c['start']} loci, {c['differing']} differ)" for c in chunks if c["label"]
        )
        yield Paragraph(
            f"Segments {name}: {sum(bool(c['label']) for c in chunks)} of {len(chunks)} chunks admitted. {admitted}"
        )
    arms = [
        [name, design.role(name), str(log["items"]), _counted(log["types"]), "; ".join(_arm_remarks(name, log, design))]
        for name, log in materials["arms"].items()
    ]
    yield Table(["Arm", "Role", "Items", "Edits", "Remarks"], arms)
    yield Bullets(list(_premises(materials, design)))
    overlaps = [
        [
            design.overlaps[name].text,
            comparator,
            f"{each['shared']} of {design.overlaps[name].n} tokens",
            f"{each['longest_run']} ({each['content_words']} content words)",
            each["run"] or "unread",
        ]
        for name, gate in materials["overlaps"].items()
        for comparator, each in gate.items()
    ]
    yield Table(["Overlap of", "With", "Shared runs", "Longest run", "Its words"], overlaps)
    audits = [
        [
            name,
            translation,
            f"{each['matched']}/{each['facts']}",
            "; ".join(_ruling(*flag) for flag in each["flags"].items()),
        ]
        for name, audit in materials["landmark_audits"].items()
        for translation, each in audit.items()
    ]
    yield Table(["Landmark audit", "Translation", "Facts matched", "Flags"], audits)


def _ruling(fact: str, ruling: Json | None) -> str:
    return f"{fact}: " + (
        f"{'damage' if ruling['damage'] else 'not damage'} ({ruling['reason']})" if ruling else "not adjudicated"
    )


def _arm_remarks(name: str, log: Json, design: Design) -> Iterator[str]:
    yield from (f"{count} skipped: {why}" for why, count in log["skipped"].items())
    yield from [f"{log['without_a_call']} decided without a call"] if log["without_a_call"] else []
    files = log["edit_files"].values()
    yield from ["edits are model-written"] if any(file["author"] == "model" for file in files) else []
    yield from [f"{count} drafted edits were not reviewed"] if (count := unreviewed(log, "skipped")) else []
    yield from [f"{count} drafted edits await review"] if (count := unreviewed(log, "pending")) else []
    yield from [f"admissible: {', '.join(allowed)}"] if (allowed := design.arms[name].admissible) else []
    flagged = sum(bool(profile["flags"]) for profile in log["profiles"].values())
    yield from [f"{flagged} of {len(log['profiles'])} profiled items differ at a glance"] if flagged else []


def unreviewed(log: Json, review: str) -> int:
    return sum(file.get(review, 0) for file in log["edit_files"].values())


def _premises(materials: Json, design: Design) -> Iterator[str]:
    for name, operator in design.operators.items():
        yield from [f"Basis of {name}: {operator.basis}"] if operator.basis else []
        yield from (
            [f"Asserted by the author of {name}, not measured: {'; '.join(operator.asserts)}."]
            if operator.asserts
            else []
        )
    for name, each in materials["mechanisms"].items():
        yield f"Mechanical {name} edits ({', '.join(each['languages'] or ['any language'])}): {each['basis']}."
    yield from (f"Parity in {name}: {arm.parity}" for name, arm in design.arms.items() if arm.parity)


def profiles(materials: Json) -> Iterator[Block]:
    for arm, log in materials["arms"].items():
        rows = []
        for item, profile in list(log["profiles"].items())[:_PROFILES_SHOWN]:
            edits = (
                f"{profile['sites_per_100_words']} sites per 100 words: {', '.join(profile['types'])}"
                if "types" in profile
                else ""
            )
            remark = "; ".join(
                filter(
                    None,
                    [
                        f"length {profile['length_difference']:+.0%}",
                        edits,
                        *profile.get("edits", []),
                        *profile["flags"],
                    ],
                )
            )
            rows += [[item, "text", *_profile(profile["text"]), ""], ["", "rival", *_profile(profile["rival"]), remark]]
        more = (
            f": {_PROFILES_SHOWN} of {log['items']} items; the JSON has more" if log["items"] > _PROFILES_SHOWN else ""
        )
        head = [
            "Item",
            "",
            "Words",
            "Sentences",
            "Paragraphs",
            "Punctuation",
            "British / American",
            "Only here",
            "Remarks",
        ]
        yield Table(head, rows, arm + more, style="small")


def _profile(side: Json) -> list[str]:
    spelling = " / ".join(str(sum(each[way] for each in side["spelling"].values())) for way in ("british", "american"))
    return [
        str(side["words"]),
        f"{side['sentences']} of {side['sentence_mean']:.0f} ± {side['sentence_sd']:.0f} words",
        str(side["paragraphs"]),
        " ".join(f"{mark}{count}" for mark, count in side["punctuation"].items()),
        " ".join([spelling, *side["spelt_otherwise_there"]]),
        " ".join(side["own_characters"][:30]),
    ]
