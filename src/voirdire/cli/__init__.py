"""The command line: argument handling only."""

import atexit
import errno
import gc
import io
import json
import sys

from voirdire.cli import labels, prepare, run, standalone
from voirdire.cli.app import app, say
from voirdire.errors import BadInput, Unfinished, VoirdireError

# Importing these adds their commands.
__all__ = ["app", "labels", "main", "prepare", "run", "standalone"]
_OUT_OF_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def main() -> None:
    # A large run keeps millions of objects alive, which frequent collections would only walk again and again.
    # So would the last ones, as the interpreter exits.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    # What is loaded in the background must give way at once to the calls in flight.
    sys.setswitchinterval(0.0002)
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
    except UnicodeEncodeError as error:
        near = error.object[max(0, error.start - 20) : error.end + 20]
        _fail(BadInput(f"This cannot be stored, as it is not UTF-8: {near!a}. Type it again, or rename the file."))
    except SystemExit as ended:
        if ended.code == 130:
            _fail(Unfinished("Interrupted. Run again to resume."))
        if ended.code == BadInput.exit_status and (usage := getattr(ended.__context__, "format_message", None)):
            _tell_programs(BadInput(usage()))
        raise


def _fail(error: VoirdireError) -> None:
    say(str(error), to_stderr=True)
    _tell_programs(error)
    sys.exit(error.exit_status)


def _tell_programs(error: VoirdireError) -> None:
    if "--json" in sys.argv:
        print(json.dumps(error.results or {"error": str(error), "exit_status": error.exit_status}))
