"""Which of a design's files each new file replaces, and the names that a successor keeps its files under."""

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from voirdire.design.materials import Text
from voirdire.design.model import Design
from voirdire.errors import BadInput
from voirdire.exact import sha256


def replacements(design: Design, new: Sequence[Path]) -> dict[str, Path]:
    """By the name of the file that each replaces."""
    return _paired(_files_to_replace(design, new), new)


def _files_to_replace(design: Design, new: Sequence[Path]) -> list[str]:
    names = [arm.pairs for arm in design.arms.values() if arm.pairs]
    names += [each.table for each in design.segments.values() if each.table]
    tables: dict[str, list[str]] = {}
    for spec in (design.texts.get(name) or Text(file=name) for name in names):
        # Tables that share a file are replaced together.
        own = [spec.file, *spec.also]
        sharing = [first for first, files in tables.items() if not set(files).isdisjoint(own)]
        joined = list(dict.fromkeys([*(file for first in sharing for file in tables.pop(first)), *own]))
        tables[joined[0]] = joined
    if not tables:
        raise BadInput("That experiment reads no table. Leave out --from, and change its texts in the new folder.")
    named = [file for files in tables.values() for file in files] if len(tables) == 1 else []
    for each in new:
        alike = [file for files in tables.values() for file in files if _path(file).name == each.name]
        named += [file for file in alike if _in_folder(_path(file)) == _in_folder(each.resolve())] or alike
    if not (replaced := [file for files in tables.values() if not set(files).isdisjoint(named) for file in files]):
        raise BadInput(f"That experiment reads {', '.join(tables)}. Give {new[0]} the name of the one it replaces.")
    if len(replaced) != len(new):
        raise BadInput(f"That experiment reads {', '.join(replaced)}. Give one --from for each.")
    return replaced


def _in_folder(file: Path) -> str:
    return "/".join(file.parts[-2:])


def _paired(old: Sequence[str], new: Sequence[Path]) -> dict[str, Path]:
    """By name if the new files have the old names, and otherwise in their order."""
    names, stems = [_path(each).name for each in old], [_path(each).stem for each in old]
    spellings = [
        (names, [each.name for each in new]),
        # As `init` keeps files of one name from several folders.
        (names, [f"{each.resolve().parent.name}-{each.name}" for each in new]),
        ([_in_folder(_path(each)) for each in old], [_in_folder(each.resolve()) for each in new]),
        (stems, [each.stem for each in new]),
    ]
    for then, now in spellings:
        if len(set(then)) == len(then) and set(then) == set(now):
            return {name: new[now.index(spelt)] for name, spelt in zip(old, then, strict=True)}
    for then, now in spellings:
        for file, in_its_place, spelt in zip(new, then, now, strict=True):
            if spelt != in_its_place and spelt in then:
                raise BadInput(
                    f"That experiment reads {', '.join(old)}. By its name {file} replaces one of them, and by its "
                    "place another. Give each new file the name of the one that it replaces."
                )
    return dict(zip(old, new, strict=True))


def kept_names(replaced: Mapping[str, Path], taken: Collection[str]) -> dict[str, str]:
    """Among several files, a name is that of a system. A file alone may change its kind."""
    if len(replaced) > 1:
        return {old: own_name(old) for old in replaced}
    ((old, new),) = replaced.items()
    name = (Path(_path(old).name) if is_outside(old) else _path(old)).with_suffix(new.suffix)
    is_taken = name.as_posix().casefold() in {own_name(each).casefold() for each in taken if each != old}
    return {old: _apart(old, name.name) if is_taken else name.as_posix()}


def own_name(name: str) -> str:
    """A shared file becomes the new experiment's own. It keeps its last name, which may be that of a system."""
    return _apart(name, _path(name).name) if is_outside(name) else _path(name).as_posix()


def _apart(old: str, last_name: str) -> str:
    return f"shared/{sha256(old.encode())[:6]}/{last_name}"


def _path(name: str) -> Path:
    return Path(name.replace("\\", "/"))


def is_outside(name: str) -> bool:
    return Path(name).is_absolute() or ".." in _path(name).parts
