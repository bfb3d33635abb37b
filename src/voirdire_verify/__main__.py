"""python -m voirdire_verify DIR"""

import argparse
import json
import sys
from pathlib import Path

from . import describe, mutations
from .check import examine
from .record import Json


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m voirdire_verify", description="Recompute results.json.")
    parser.add_argument("folder", metavar="DIR", type=Path, help="a folder with record.sqlite and results.json")
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    parser.add_argument("--mutations", action="store_true", help="also damage copies of the data, and catch each")
    parser.add_argument("--attempts", action="store_true", help="list the provider and cost of each attempt")
    options = parser.parse_args()
    attempts: list[Json] = []
    found, usable = examine(options.folder, attempts.append if options.attempts else None)
    if options.attempts:
        found["attempts"] = attempts
    if options.mutations and usable:
        found |= mutations(options.folder)
    text, encoding = json.dumps(found, indent=2) if options.json else describe(found), sys.stdout.encoding or "utf-8"
    print(
        text.encode(encoding, "backslashreplace").decode(encoding),
        file=sys.stdout if usable or options.json else sys.stderr,
    )
    missed = any(mutation["caught"] is False for mutation in found.get("mutations", ()))
    return 2 if not usable else 1 if missed or not found["verified"] else 0


if __name__ == "__main__":
    sys.exit(main())
