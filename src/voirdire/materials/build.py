"""Building all of a design's items, with the log that `check` shows and the results carry."""

from collections import Counter

from voirdire.design.files import Files
from voirdire.design.model import Design
from voirdire.exact import Json
from voirdire.materials.arms import ArmBuilder
from voirdire.materials.item import Item
from voirdire.materials.measure import word_count
from voirdire.materials.mechanical import MECHANISMS
from voirdire.materials.profile import compare
from voirdire.materials.qualify import landmark_audit, overlap_gate
from voirdire.materials.romanise import romaniser
from voirdire.materials.rows import read_segments
from voirdire.materials.shelf import Shelf

PROFILED_PER_ARM = 200


def build_items(design: Design, files: Files) -> tuple[list[Item], Json]:
    shelf = Shelf(design, files)
    shelf.logs["segments"] = {}
    romanise = romaniser(design.romanise, files) if design.romanise else None
    for name in design.segments:
        read_segments(name, shelf)
    items, arms = [], {}
    for name in design.arms:
        builder = ArmBuilder(name, shelf, romanise)
        made = builder.items()
        arms[name] = builder.log() | _describe(made)
        items += made
    for name in design.passages:
        shelf.passage(name)
    for file in (*design.attachments, *(text.file for text in design.texts.values())):
        files.data(file)
    log = {
        "arms": arms,
        "overlaps": {name: overlap_gate(name, shelf) for name in design.overlaps},
        "landmark_audits": {name: landmark_audit(name, shelf) for name in design.landmark_audits},
        "mechanisms": {
            name: {"basis": MECHANISMS[name].basis, "languages": MECHANISMS[name].languages}
            for operator in design.operators.values()
            for name in operator.mechanical
        },
    }
    return items, shelf.logs | log


def without_texts(log: Json) -> Json:
    """The log for people, without the offsets and loci that only the verifier needs."""
    texts = {name: {key: value for key, value in text.items() if key != "steps"} for name, text in log["texts"].items()}
    return log | {"texts": texts, "segments": {name: segments["chunks"] for name, segments in log["segments"].items()}}


def _describe(items: list[Item]) -> Json:
    profiles = {}
    for item in items[:: -(-len(items) // PROFILED_PER_ARM)]:
        profiles[item.id] = compare(item.text, item.rival)
        if item.edits:
            profiles[item.id]["types"] = [edit["type"] for edit in item.edits]
            profiles[item.id]["edits"] = [f"{edit['find'][:60]} → {edit['replace'][:60]}" for edit in item.edits]
            profiles[item.id]["sites_per_100_words"] = round(100 * len(item.edits) / word_count(item.text), 2)
    return {
        "items": len(items),
        "without_a_call": sum(item.verdict is not None for item in items),
        "types": dict(Counter(edit["type"] for item in items for edit in item.edits)),
        "profiles": profiles,
    }
