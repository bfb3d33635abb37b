"""The command line: argument handling only."""

import gc
import io
import json
import sys

from voirdire.cli import after, before, tools  # noqa: F401 (each adds its commands, in this order)
from voirdire.cli.app import app, say
from voirdire.errors import BadInput, Unfinished, VoirdireError

_OUT_OF_ROOM = (27, 28, 122)


def main() -> None:
    # A large run keeps millions of objects alive, which frequent collections would only walk again and again.
    gc.set_threshold(50_000)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        app()
    except VoirdireError as error:
        _fail(error)
    except OSError as error:
        kind = Unfinished if error.errno in _OUT_OF_ROOM else BadInput
        _fail(kind(f"{error.filename or 'A file'}: {error.strerror or error}."))
    except SystemExit as ended:
        if ended.code == 130:
            _fail(Unfinished("Interrupted. Run again to resume."))
        raise


def _fail(error: VoirdireError) -> None:
    say(str(error), to_stderr=True)
    if "--json" in sys.argv:
        print(json.dumps(error.results or {"error": str(error), "exit_status": error.exit_status}))
    sys.exit(error.exit_status)
