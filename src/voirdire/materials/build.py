"""Building all of a design's items, with the log of how."""

from typing import NamedTuple

from voirdire.design.files import Files
from voirdire.design.model import Design
from voirdire.materials.arms import ArmBuilder
from voirdire.materials.item import Item
from voirdire.materials.log import MaterialsLog, MechanismLog
from voirdire.materials.mechanical import MECHANISMS
from voirdire.materials.qualify import landmark_audit, overlap_gate
from voirdire.materials.romanise import romaniser
from voirdire.materials.rows import read_segments
from voirdire.materials.sources import Sources


class Built(NamedTuple):
    """The items of some arms, and the log of how they were made."""

    items: list[Item]
    log: MaterialsLog


def build_items(design: Design, files: Files, built: Built | None = None) -> Built:
    """The arms that are `built` already are taken as they are."""
    sources = Sources(design, files)
    log = sources.log
    if built:
        for part in ("texts", "passages", "tables"):
            getattr(log, part).update(getattr(built.log, part))
    romanise = romaniser(design.romanise, files) if design.romanise else None
    for name in design.segments:
        read_segments(name, sources)
    items = []
    for name, arm in design.arms.items():
        if built and name in built.log.arms:
            log.arms[name] = built.log.arms[name]
            items += [item for item in built.items if item.arm == name]
            for file in filter(None, (arm.pairs and sources.spec(arm.pairs).file, *log.arms[name].edit_files)):
                files.data(file)
            continue
        builder = ArmBuilder(name, sources, romanise)
        made = builder.items()
        log.arms[name] = builder.log(made)
        items += made
    for name in design.passages:
        sources.passage(name)
    for file in (*design.attachments, *(file for text in design.texts.values() for file in (text.file, *text.also))):
        files.data(file)
    for name in design.overlaps:
        log.overlaps[name] = overlap_gate(name, sources)
    for name in design.landmark_audits:
        log.landmark_audits[name] = landmark_audit(name, sources)
    for operator in design.operators.values():
        for name in (*operator.mechanical, *operator.then):
            log.mechanisms[name] = MechanismLog(MECHANISMS[name].basis, MECHANISMS[name].languages)
    return Built(items, log)
