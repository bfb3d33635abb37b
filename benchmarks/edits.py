"""A seeded sample of mechanical edits, to read: `python edits.py FOLDER LANGUAGE --seed 1`.

FOLDER has demetr/, mqm/, llmbar/ and texts/WORK/*.txt. The language `chat` stands for LLMBar's answers.
"""

import argparse
import json
import re
from collections.abc import Iterator
from math import ceil
from pathlib import Path
from random import Random

from voirdire.materials.edits import Site, changed_count, edited
from voirdire.materials.mechanical import Subject, mechanical_sites

ERRORS = ["number", "negation", "name", "omission", "addition"]
DEMETR = {"cs": "czech", "de": "german", "es": "spanish", "fr": "french", "hi": "hindi", "it": "italian"}
DEMETR |= {"ja": "japanese", "pl": "polish", "ru": "russian", "zh": "chinese_simple"}
SIZE, LENDERS, CONTEXT = 60, 8, 45


def paragraphs(file: Path) -> list[str]:
    data = file.read_bytes()
    try:
        text = data.decode("cp932" if file.stem == "ja" else "utf-8")
    except UnicodeDecodeError:
        text = data.decode("latin-1")
    # Aozora's ruby and notes, and OpenITI's marks.
    text = re.sub(r"(?m)\r|《.*?》|［＃.*?］|｜|\n~~(?=.)|^# |PageV\w+|\bms\d+", lambda m: " " * ("~" in m[0]), text)
    pieces = text.split("\n" if file.stem in ("ar", "ja", "ru") else "\n\n")
    return [" ".join(piece.split()) for piece in pieces if len(piece) > 60 and "Gutenberg" not in piece]


def texts(folder: Path, language: str) -> Iterator[str]:
    for row in json.loads((folder / "demetr/critical_id8_negation.json").read_bytes()):
        if language == "en" or row["lang_tag"] == DEMETR.get(language):
            yield row["eng_sent" if language == "en" else "src_sent"]
    for file in sorted(folder.glob("texts/*/*.txt")):
        if language == (file.stem if len(file.stem) == 2 else "en"):
            yield from paragraphs(file)
    if language == "de":
        rows = (line.split("\t") for line in (folder / "mqm/mqm_ted_ende.tsv").read_text("utf-8").splitlines())
        yield from (re.sub("</?v>", "", cells[6]) for cells in rows if cells[0] == "ref")
    if language == "chat":
        for row in json.loads((folder / "llmbar/GPT-4-Vanilla.json").read_bytes()):
            yield from (row["output_1"], row["output_2"])


def excerpt(text: str, site: Site) -> str:
    change = f"[{text[site.start : site.end][:120]} => {site.replace[:60]}]"
    return (text[: site.start][-CONTEXT:] + change + text[site.end :][:CONTEXT]).replace("\n", "¶")


def show(passages: list[str], language: str, seed: int) -> None:
    random = Random(seed)
    shams, errors, served = [], [], set()
    # A small corpus is gone through more than once, to fill the sample.
    for text in random.sample(passages, len(passages)) * ceil(2 * SIZE / len(passages)):
        subject = Subject(text, language, random.sample(passages, min(LENDERS, len(passages))), [], random)
        sham = next(mechanical_sites(subject, ["neutral"]), None)
        if sham and not changed_count(text, edited(text, [sham])):
            shams.append(excerpt(text, sham))
            served.add(text)
        if error := next(mechanical_sites(subject, ERRORS), None):
            errors.append(f"{error.type}: {excerpt(text, error)}")
    print(f"Of {len(passages)} texts, {len(served) / len(passages):.0%} take a sham.")
    for mark, lines in (("S", shams), ("E", errors)):
        for number, line in enumerate(list(dict.fromkeys(lines))[:SIZE], 1):
            print(f"{mark}{number} {line}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("language", choices=sorted([*DEMETR, "ar", "en", "chat"]))
    parser.add_argument("--seed", type=int, default=1)
    given = parser.parse_args()
    passages = [text for text in dict.fromkeys(texts(given.folder, given.language)) if text.strip()]
    show(passages, given.language.replace("chat", "en"), given.seed)
