"""The one door through which users' files are read, so that `freeze` can store exactly those."""

import tomllib
from decimal import Decimal
from pathlib import Path

from voirdire.errors import BadInput, did_you_mean
from voirdire.exact import Json

MAX_FILE_BYTES = 200 * 2**20
# A parent's record is stored in its successor's, as one value of SQLite, which holds at most 10**9 bytes.
MAX_RECORD_BYTES = 900 * 2**20


class Files:
    """Files by their path from a folder. Each is read once and remembered."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.read: dict[str, bytes] = {}

    def data(self, name: str) -> bytes:
        if name not in self.read:
            self.read[name] = self._load(name)
        return self.read[name]

    def path(self, name: str) -> Path:
        return self.folder / name.replace("\\", "/")

    def _load(self, name: str) -> bytes:
        path = self.path(name)
        if not path.is_file():
            beside = sorted(each.name for each in path.parent.glob("*") if each.is_file())
            raise BadInput(f"{path}: there is no such file. {did_you_mean(path.name, beside) if beside else ''}")
        if path.stat().st_size > (limit := MAX_RECORD_BYTES if path.suffix == ".sqlite" else MAX_FILE_BYTES):
            raise BadInput(f"{path} is over the limit of {limit >> 20} MB for a file. Cut it down first.")
        return path.read_bytes()

    def text(self, name: str, encoding: str = "utf-8", mend: str = "Save it as UTF-8.") -> str:
        """The file's text, with every kind of line ending as a line feed."""
        return self.as_saved(name, encoding, mend).replace("\r\n", "\n").replace("\r", "\n")

    def as_saved(self, name: str, encoding: str, mend: str) -> str:
        data = self.data(name)
        try:
            text = data.decode(encoding)
        except UnicodeDecodeError as error:
            line = data.count(b"\n", 0, error.start) + 1
            raise BadInput(f"{name}, line {line}: this is not {encoding} text. {mend}") from None
        if "\0" in text:
            raise BadInput(f"{name}: this is not {encoding} text, as it holds NUL bytes. {mend}")
        return text.removeprefix("\ufeff")

    def toml(self, name: str) -> Json:
        try:
            return tomllib.loads(self.text(name), parse_float=Decimal)
        except (tomllib.TOMLDecodeError, RecursionError) as error:
            raise BadInput(f"{name}: this is not valid TOML: {error}") from None
