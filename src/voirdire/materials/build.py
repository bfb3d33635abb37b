"""Building all of a design's items, with the log of how."""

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


def build_items(design: Design, files: Files) -> tuple[list[Item], MaterialsLog]:
    sources = Sources(design, files)
    log = sources.log
    romanise = romaniser(design.romanise, files) if design.romanise else None
    for name in design.segments:
        read_segments(name, sources)
    items = []
    for name in design.arms:
        builder = ArmBuilder(name, sources, romanise)
        made = builder.items()
        log.arms[name] = builder.log(made)
        items += made
    for name in design.passages:
        sources.passage(name)
    for file in (*design.attachments, *(text.file for text in design.texts.values())):
        files.data(file)
    for name in design.overlaps:
        log.overlaps[name] = overlap_gate(name, sources)
    for name in design.landmark_audits:
        log.landmark_audits[name] = landmark_audit(name, sources)
    for operator in design.operators.values():
        for name in (*operator.mechanical, *operator.then):
            log.mechanisms[name] = MechanismLog(MECHANISMS[name].basis, MECHANISMS[name].languages)
    return items, log
