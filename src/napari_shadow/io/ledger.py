"""Which files of an output folder are our own results. No other file is ever replaced.

A result is claimed in the folder's journal, by its content, before it takes its name. So it is
still known as ours after a kill, or when the folder has been copied or moved.
"""

import hashlib
import json
import os
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import asdict, dataclass, field
from functools import lru_cache
from pathlib import Path
from threading import Lock
from typing import Any, BinaryIO

from napari_shadow.core.errors import ShadowError
from napari_shadow.io.files import digest, stamp, writing
from napari_shadow.io.photos import read_photo

JOURNAL = ".napari-shadow.jsonl"
FOREIGN = "was not written by napari-shadow, or has been changed since"
_appending = Lock()  # Windows does not append atomically


@lru_cache(maxsize=4)
def _remembered_digest(path: Path, _stamp: str) -> str | None:
    return digest(path)


def _source_digest(path: Path) -> str | None:
    """A video is the source of every frame's result, and is read through only once for them."""
    return _remembered_digest(path, str(stamp(path)))


class OccupiedError(ShadowError):
    def __init__(self, path: Path, reason: str) -> None:
        super().__init__(path, reason)

    def __str__(self) -> str:
        path, reason = self.args
        return f"{path} is kept, because it {reason}; choose another folder, or use --overwrite."


def read_journal(folder: Path) -> list[dict[str, Any]]:
    path, lines = folder / JOURNAL, []
    try:
        text = path.read_bytes() if path.is_file() else b""
    except OSError as error:
        raise ShadowError(f"{path} cannot be opened: {error.strerror}.") from error
    for line in text.splitlines():
        with suppress(ValueError):  # a kill can cut the last line short
            lines.append(json.loads(line))
    return [line for line in lines if isinstance(line, dict)]


def append_to_journal(folder: Path, line: dict[str, Any]) -> None:
    try:
        with _appending, (folder / JOURNAL).open("a", encoding="utf-8") as file:
            file.write(f"\n{json.dumps(line)}")
    except OSError as error:
        raise ShadowError(f"{folder} cannot be written: {error.strerror}.") from error


@dataclass(frozen=True)
class Claim:
    """These fields are the journal's format."""

    file: str  # the name alone, so that the folder may move
    content: str | list[int]  # its digest, or from release 0.1 its stamp
    source: str | None  # None if it sums up a whole run
    source_digest: str | None = None
    taken: str | None = None

    def is_for(self, source: Path | None) -> bool:
        if source is None or self.source is None:
            return source is None and self.source is None
        if self.source != str(source.absolute()):
            return bool(self.source_digest) and self.source_digest == _source_digest(source)
        # A photo may be edited in place, but a camera's card also holds new ones under old names.
        if not self.taken or self.source_digest == digest(source):
            return True
        return read_photo(source).taken in (None, self.taken)


@dataclass(frozen=True)
class Permit:
    """What may be written for one source. It can travel to a worker."""

    folder: Path
    source: Path | None
    overwrite: bool
    replaceable: dict[Path, str | None] = field(default_factory=dict)  # with their digests
    refused: dict[Path, str] = field(default_factory=dict)  # with the reasons

    def check(self, paths: Iterable[Path]) -> None:
        for path in paths:
            if path in self.refused:
                raise OccupiedError(path, self.refused[path])

    @contextmanager
    def writing(
        self, paths: Iterable[Path], taken: str | None = None
    ) -> Iterator[dict[Path, BinaryIO]]:
        """If one of the `paths` is refused, none is written."""
        self.check(paths := list(paths))
        with ExitStack() as stack:
            files = {path: stack.enter_context(writing(path)) for path in paths}
            yield files
            origin = str(self.source.absolute()) if self.source else None
            content = _source_digest(self.source) if self.source else None
            claims = []
            for path, file in files.items():
                file.seek(0)
                new = hashlib.file_digest(file, "sha256").hexdigest()  # type: ignore[call-overload]
                # Someone may have saved it meanwhile. If it equals ours, a lost worker did.
                is_free = self.overwrite or not os.path.lexists(path)
                if not is_free and digest(path) not in {new, self.replaceable.get(path, new)}:
                    raise OccupiedError(path, FOREIGN)
                claims.append(asdict(Claim(path.name, new, origin, content, taken)))
            append_to_journal(self.folder, {"claims": claims})


class Ledger:
    def __init__(self, folder: Path, *, overwrite: bool = False) -> None:
        self.folder, self.overwrite = folder, overwrite
        self.claims: dict[str, list[Claim]] = {}
        for line in read_journal(folder):
            with suppress(AttributeError, LookupError, TypeError):
                for claim in _claims_in(line):
                    self.claims.setdefault(claim.file.casefold(), []).append(claim)

    def knows_name(self, path: Path) -> bool:
        return path.name.casefold() in self.claims

    def claims_on(self, path: Path, content: str | None) -> list[Claim]:
        """There are none unless the file, whose digest is `content`, is as we wrote it."""
        marks = [content, stamp(path)] if content else []
        return [c for c in self.claims.get(path.name.casefold(), ()) if c.content in marks]

    def permit(self, source: Path | None, paths: Iterable[Path]) -> Permit:
        permit = Permit(self.folder, source, self.overwrite)
        for path in () if self.overwrite else filter(os.path.lexists, paths):
            content = digest(path) if self.knows_name(path) else None
            claims = self.claims_on(path, content)
            if any(claim.is_for(source) for claim in reversed(claims)):
                permit.replaceable[path] = content
            elif claims:
                permit.refused[path] = f"is the result for another photo ({claims[-1].source})"
            else:
                permit.refused[path] = FOREIGN
        return permit


def _claims_in(line: dict[str, Any]) -> list[Claim]:
    if "claims" in line:
        return [Claim(**claim) for claim in line["claims"]]
    if "version" in line:
        return []
    # Release 0.1 recorded a photo only once it was done.
    return [Claim(Path(path).name, mark, line["key"][1]) for path, mark in line["written"].items()]
