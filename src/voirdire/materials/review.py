"""Edit files that hold drafts: saving them, and reviewing them."""

from collections.abc import Callable, Iterator

import tomli_w

from voirdire.design.files import Files
from voirdire.design.materials import Edit, EditFile
from voirdire.design.model import Design
from voirdire.materials.edits import read_edit_file

_HEADING = (
    '# Model-written drafts. Change what you like, and set each review to "accepted" or "rejected",\n'
    "# here or with `voirdire review`.\n"
)


def edit_files(design: Design) -> Iterator[str]:
    named = (name for arm in design.arms.values() for name in (arm.edits, *(item.edits for item in arm.items)))
    return iter(dict.fromkeys(filter(None, named)))


def save(files: Files, name: str, file: EditFile) -> None:
    head = tomli_w.dumps(file.model_dump(exclude={"edit"}, exclude_none=True))
    edits = (
        edit.model_dump(exclude_defaults=True) | ({"item": edit.item[0]} if edit.item else {}) for edit in file.edit
    )
    files.path(name).parent.mkdir(parents=True, exist_ok=True)
    files.path(name).write_text(
        _HEADING + head + "".join(f"\n[[edit]]\n{tomli_w.dumps(each)}" for each in edits), "utf-8"
    )


def review(design: Design, files: Files, decide: Callable[[str, Edit], Edit]) -> int:
    """Puts each pending draft, with its file's name, to `decide`. Decisions are saved even if it is interrupted."""
    decided = 0
    for name in edit_files(design):
        if files.path(name).exists():
            file = read_edit_file(files, name)
            pending = [at for at, edit in enumerate(file.edit) if edit.review == "pending"]
            try:
                for at in pending:
                    file.edit[at] = decide(name, file.edit[at])
                    decided += 1
            finally:
                if pending:
                    save(files, name, file)
    return decided
