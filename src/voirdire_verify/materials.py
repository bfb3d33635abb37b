"""Rebuild every item's words from the stored files and the log of the build."""

import csv
import itertools
import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from .cells import column, expected_vote
from .plan import Version
from .record import Files, Json, Log, require
from .words import count_words, letters, lines, locate, overlap

REMOVALS = {"licence", "patterns", "titles", "section numbers", "footnotes"}
TYPOGRAPHY = {"layout", "whitespace", "ligatures", "quotes", "apostrophes", "ellipses", "dashes", "unicode"}


def splice(text: str, changes: Iterable[tuple[int, int, str]]) -> str:
    parts: list[str] = []
    at = 0
    for start, end, replacement in changes:
        require(at <= start <= end <= len(text), "its changes overlap, or are out of order or out of range")
        parts += text[at:start], replacement
        at = end
    return "".join(parts) + text[at:]


def clean(text: str, spec: Json, built: Json) -> str:
    counts: Counter[str] = Counter()
    for step in built["steps"]:
        kind, changes = step["kind"], step["changes"]
        before, text = text, splice(text, changes)
        counts[kind] += len(changes)
        if kind in TYPOGRAPHY:
            require(letters(before) == letters(text), f"the step {kind!r} alters letters or digits")
        else:
            require(kind in REMOVALS or kind == "repairs", f"the step {kind!r} is unknown")
            allowed = {repair["replace"] for repair in spec["repairs"]} if kind == "repairs" else {""}
            require(all(change[2] in allowed for change in changes), f"the step {kind!r} puts in words of its own")
    require(counts == Counter(built["counts"]), "its counts are not those of its steps")
    require(count_words(text) == built["words"], "its word count is wrong")
    return text


def cut(text: str, spec: Json, built: Json) -> str:
    start = locate(spec["start"], text)[0] if spec.get("start") else 0
    end = locate(spec["through"], text)[1] if spec.get("through") else len(text)
    passage = text[start : locate(spec["before"], text)[0] if spec.get("before") else end].rstrip()
    words = count_words(passage)
    found = {"text": spec["text"], "start": start, "end": start + len(passage), "words": words}
    require(found.items() <= built.items(), f"its landmarks give {found}")
    require(not spec.get("words") or spec["words"][0] <= words <= spec["words"][1], "its length is outside its band")
    return passage


def split_rows(source: Iterator[str], table: Json) -> Iterator[list[str]]:
    """`csv` goes a character at a time, so it gets only the rows that need it."""
    csv.field_size_limit(2**31 - 1)
    quoting: Any = csv.QUOTE_MINIMAL if table["quoted"] else csv.QUOTE_NONE
    dialect = csv.reader(
        (), delimiter=table["delimiter"], skipinitialspace=table["skip_spaces"], quoting=quoting
    ).dialect
    for line in source:
        if table["skip_spaces"] or (table["quoted"] and '"' in line):
            yield next(csv.reader(itertools.chain([line], source), dialect))
        else:
            yield line.removesuffix("\n").split(table["delimiter"])


def read_table(data: bytes, table: Json, form: int) -> Iterator[dict[str, str]]:
    source, columns = lines(data, table["encoding"]), table["columns"]
    if table["kind"] == "json-lines":
        constant = float if form == 1 else {"Infinity": "Infinity", "-Infinity": "-Infinity"}.get
        decoder = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=constant)
        for line in filter(str.strip, source):
            cells = {column(key): spell(cell) for key, cell in decoder.decode(line).items()}
            if form == 1 or any(map(str.strip, cells.values())):
                yield dict.fromkeys(columns, "") | cells
        return
    rows = split_rows(source, table)
    header = next(row for row in rows if [*filter(None, map(column, row))] == columns)
    names = [*map(column, header)]
    for row in rows:
        if row != header and any(map(str.strip, row)):
            yield {name: cell for name, cell in itertools.zip_longest(names, row, fillvalue="") if name}


def spell(cell: object) -> str:
    if isinstance(cell, str):
        return cell.replace("\r\n", "\n").replace("\r", "\n")
    if isinstance(cell, float):  # Only NaN and the infinities of format 1 are not kept as text.
        return str(cell)
    return "" if cell is None else json.dumps(cell, ensure_ascii=False)


def chunk(loci: list[Json], spec: Json) -> list[Json]:
    spans: list[tuple[int, int]] = []
    for verse, group in itertools.groupby(range(len(loci)), lambda i: bool(loci[i].get("verse"))):
        run = [] if verse else list(group)
        for start in run[:: spec["size"]]:
            end = min(start + spec["size"], run[-1] + 1)
            if end - start >= min(spec["size"], spec["min_tail"]):
                spans.append((start, end))
            elif start > run[0] and end - spans[-1][0] <= (spec["max_size"] or len(loci)):
                spans[-1] = spans[-1][0], end
    chunks, numbers, differ = [], itertools.count(1), [*map(column, spec["differ"] or ())]
    for start, end in spans:
        differing = sum(len({locus[name] for name in differ}) > 1 for locus in loci[start:end])
        label = f"{spec['label']}{next(numbers):02}" if differing >= spec["min_differing"] else None
        chunks.append({"start": start, "end": end, "differing": differing, "label": label})
    return chunks


def check_edits(item: Json, version: Version) -> None:
    imported = version.imported
    text, rival, edits = item["text"], item["rival"], item["edits"]
    if edits:
        require(all(text[e["start"] : e["end"]] == e["find"] for e in edits), "an edit is not where its log says")
        variant = splice(text, ((edit["start"], edit["end"], edit["replace"]) for edit in edits))
        require(variant == rival, "its rival is not its text with the logged edits")
        require(item["expected"] is None, "it has edits, so nothing is expected of it")
    sides = bool(text.strip()), bool(rival.strip())
    verdict = None if imported or version.single or (all(sides) and text != rival) else sides[0] - sides[1]
    require(item["verdict"] == verdict, f"its verdict should be {verdict}")
    require(not version.single or item["expected"] is None, "nothing is expected of a single judgment")
    require(item["names"][1] or (version.single and not rival), "its rival has no name")
    require(imported or item["origin"].keys() & {"passages", "table", "segments"}, "it has no origin")


def check_cells(item: Json, cells: dict[str, str], source: str) -> None:
    found = {"text": cells[column(item["names"][0])], "source": cells.get(column(source), "")}
    if not item["edits"] and item["names"][1]:
        found["rival"] = cells[column(item["names"][1])]
    for side, words in found.items():
        require(item[side] == words, f"the {side} of {item['arm']}/{item['id']} is not what its file has")


def check_row(item: Json, row: dict[str, str], arm: Json, single: bool) -> None:
    check_cells(item, row, arm["source"])
    name = f"{item['arm']}/{item['id']}"
    for key, value in item["fields"].items():
        if key in row and key != "romanised" and not (key == "type" and item["edits"]):
            require(value == row[key].strip(), f"the field {key} of {name} is not what its file has")
    stated = row.get("expected") and not item["edits"] and not single
    vote = expected_vote(row["expected"], item["names"], arm) if stated else None
    require(item["expected"] == vote, f"the expected vote of {name} is not what its file has")


def check_cluster(item: Json, cluster: str) -> None:
    require(item["cluster"] == cluster, f"the cluster of {item['arm']}/{item['id']} should be {cluster!r}")


def is_read_again(table: Json) -> bool:
    return bool(table["kind"] in ("delimited", "json-lines") and table["verbatim"])


def check_materials(read: Files, version: Version, log: Log) -> None:
    design, files, built = version.design, version.manifest["files"], version.manifest["materials"]
    texts, passages, arms = {}, {}, design["arms"]
    for name, entry in built["texts"].items():
        with log.checking(f"the text {name}"):
            spec = design["texts"][name]
            require(entry["sha256"] == files[spec["file"]], "its hash is not its file's")
            texts[name] = clean("".join(lines(read(entry["sha256"]), spec["encoding"])), spec, entry)
    for name, entry in built["passages"].items():
        with log.checking(f"the passage {name}"):
            spec = design["passages"].get(name) or {"text": name}
            passages[name] = cut(texts[spec["text"]], spec, entry)

    wanted: dict[tuple[str, str], dict[str, list[Json]]] = defaultdict(dict)  # Items by origin, and then by row.
    listed = {(arm, entry["id"]): entry for arm, spec in arms.items() for entry in spec["items"]}
    for item in version.manifest["items"]:
        with log.checking(f"the item {item['arm']}/{item['id']}"):
            check_edits(item, version)
            origin = item["origin"]
            for kind in origin.keys() & {"table", "segments"}:
                require(origin[kind] == arms[item["arm"]]["pairs" if kind == "table" else kind], "its origin is wrong")
                wanted[kind, origin[kind]].setdefault(item["row"], []).append(item)
            for side in ("source", "text", "rival")[: 2 if item["edits"] else 3] if "passages" in origin else ():
                name = origin["passages"].get(side)
                require(item[side] == (passages[name] if name else ""), f"its {side} is not the passage {name}")
                if entry := listed.get((item["arm"], item["id"])):
                    require(entry[side] == name, f"its {side} is not the one that the design names")
            if entry := listed.get((item["arm"], item["id"])):
                check_cluster(item, entry["cluster"] or entry["text"])

    for name, table in built["tables"].items():
        with log.checking(f"the table {name}"):
            items = wanted.pop(("table", name), {})
            if not is_read_again(table):
                log.skip(f"The cells of the table {name} are not read again: it is no plain table, or was cleaned.")
                continue
            require(table["file"] == design["texts"].get(name, {"file": name})["file"], "its file is not the design's")
            segments = [built["segments"][s] for s in built["segments"] if design["segments"][s]["table"] == name]
            number, clustered, clusters = 0, False, []
            for number, row in enumerate(read_table(read(files[table["file"]]), table, version.format), 1):
                cluster = row.get("cluster", "").strip()
                clustered |= bool(cluster)
                for item in items.pop(row.get("id", str(number)).strip(), ()):
                    check_row(item, row, arms[item["arm"]], version.single)
                    clusters.append((item, cluster))
                for entry in segments:
                    cells = {key: cell.strip() for key, cell in row.items()}
                    cells["verse"] = "" if cells.get("verse", "").lower() in ("", "no", "false", "0") else "yes"
                    require({"verse": ""} | entry["loci"][number - 1] == cells, f"locus {number} is not its row")
            require({table["rows"], *(len(s["loci"]) for s in segments)} == {number}, f"it has {number} rows")
            require(not items, f"it has no row {next(iter(items), '')}")
            for item, cluster in clusters:
                check_cluster(item, cluster if clustered else item["row"])

    for name, entry in built["segments"].items():
        with log.checking(f"the segments {name}"):
            spec, loci, items = design["segments"][name], entry["loci"], wanted.pop(("segments", name), {})
            require(chunk(loci, spec) == entry["chunks"], "the rule gives other chunks")
            for key, passage in spec["texts"].items():
                log.skip(f"The loci of {name} are found in their texts, in order, but the split is not made again.")
                at = 0
                for locus in loci:
                    at = passages[passage].index(locus[column(key)], at) + len(locus[column(key)])
            for span in entry["chunks"]:
                part = loci[span["start"] : span["end"]]
                joins = {key: "\n" if key == "source" else spec["join"] for key in part[0]}
                cells = {key: join.join(locus[key] for locus in part if locus[key]) for key, join in joins.items()}
                named = {locus["cluster"] for locus in part if locus.get("cluster")}
                for item in items.pop(span["label"], ()):
                    check_cells(item, cells, arms[item["arm"]]["source"])
                    require(len(named) <= 1, f"the loci of {span['label']} are in several clusters")
                    check_cluster(item, min(named, default=span["label"]))
            require(not items, f"no chunk is labelled {next(iter(items), '')}")
    for kind, name in wanted:
        log.fail(f"items come from the {kind} {name}, which the materials lack")

    def whole(name: str) -> str:
        if name in passages:
            return passages[name]
        segments, _, key = name.partition(".")
        return " ".join(locus[column(key)] for locus in built["segments"][segments]["loci"])

    for name, gate in design["overlaps"].items():
        log.skip("The content words of a shared run are not counted again: their stop list is not in the format.")
        for other in gate["against"]:
            with log.checking(f"the overlap {name} with {other}"):
                entry = built["overlaps"][name][other]
                shared, longest = overlap(whole(gate["text"]), whole(other), gate["n"], entry["run"])
                require((shared, longest) == (entry["shared"], entry["longest_run"]), f"{shared=}, {longest=}")
                require(shared <= gate["max_shared"], "it is over its limit")
    if not version.imported:
        log.skip("Which rows and edits were drawn, and fields that are no column, are taken as frozen.")
