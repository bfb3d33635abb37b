"""Every check that needs no event. A full verification makes them too, on each version."""

import decimal
import io
from collections.abc import Mapping
from typing import Any

from .calls import check_calls, check_prompts
from .findings import KINDS
from .looks import Looks
from .materials import check_materials
from .parent import Origin
from .plan import Version, check_design
from .record import Files, Log, require, sha256
from .reuse import check_reuse
from .votes import Pool


def check_version(read: Files, version: Version, log: Log, name: str) -> dict[str, Origin]:
    """Returns the origins of what it adopts from a parent."""
    with log.checking(f"the design of {name}"):
        check_design(read, version, log)
    with log.checking(f"the plan of {name}"):
        check_calls(version)
    with log.checking(f"the prompts of {name}"):
        check_prompts(version)
    check_materials(read, version, log)
    return check_reuse(read, version, log, name)


def check_kinds(version: Version, log: Log, *place: str) -> None:
    for name, spec in version.design["findings"].items():
        if spec["test"] not in KINDS:
            log.fail(f"the kind of finding {spec['test']!r} is unknown", *place, "findings", name)


def check_manifest(manifest: bytes, blobs: Mapping[str, bytes]) -> list[dict[str, Any]]:
    """The failures of a manifest, each with `path` and `message`. `blobs` has its files' bytes by their hashes."""
    log = Log()
    with log.checking("the manifest"), decimal.localcontext(decimal.Context(prec=200)):
        version = Version(io.BytesIO(manifest))
        for path, name in version.manifest["files"].items():
            require(
                name in blobs and sha256(blobs[name]) == name, f"the blob of {path} is missing, or has another hash"
            )
        check_version(blobs.__getitem__, version, log, "the manifest")
        check_kinds(version, log)
        if version.sequential:
            with log.checking("the findings with looks"):
                Looks(version)
        # The sides of a contrast must pair up, whatever the votes. In a full verification the analysis shows that.
        pool = Pool(version, {})
        for name, spec in version.design["findings"].items():
            if spec["minus"]:
                with log.checking(f"the finding {name}"):
                    (query := pool.query(spec)).observe(query.level())
    return log.failures
