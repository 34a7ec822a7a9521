"""What a form sent, and its files as a spec or a project. None can leave its folder."""

import io
import os
import re
import stat
import tempfile
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from starlette.datastructures import FormData

from greensand.orchestrator.inputs.spec import parse_spec, read_specs
from greensand.orchestrator.runtime.errors import InvalidInput
from greensand.roles.documents.spec import Spec
from greensand.sandbox import files as project_files
from greensand.sandbox.files import File, Link, as_file
from greensand.sandbox.ignoring import is_private

MOST_BYTES = 50 * 2**20
MOST_FILES = 5000
LIMITS = f"{MOST_BYTES // 2**20} MB and {MOST_FILES:,} files"
TOO_MUCH = f"An upload may have {LIMITS}, and a text 1 MB. Leave out what is not needed."

Upload = tuple[str, bytes]


@dataclass(frozen=True)
class Posted:
    fields: Mapping[str, str]
    files: Mapping[str, Sequence[Upload]] = field(default_factory=dict)

    @classmethod
    async def of(cls, form: FormData) -> "Posted":
        fields, files = {}, defaultdict(list)
        for name, value in form.multi_items():
            if isinstance(value, str):
                fields[name] = value.replace("\r\n", "\n")
            elif value.filename:
                files[name].append((value.filename, await value.read()))
        return cls(fields, files)

    def text(self, name: str) -> str:
        return self.fields.get(name, "").strip()

    def spec(self) -> Spec:
        """The typed words of `idea`, then the files of `spec`."""
        words, uploads = self.text("idea"), self.files.get("spec", ())
        if not uploads:
            return parse_spec(words)
        typed = [("your-words.md", words.encode(errors="replace"))] if words else []
        files = _named([(name, File(data)) for name, data in (*typed, *uploads)])
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name).resolve()
            place(files, folder)
            try:
                return read_specs([folder / path for path in files])
            except InvalidInput as error:
                raise InvalidInput(str(error).replace(f"{folder}{os.sep}", "")) from None

    def sources(self) -> dict[str, File]:
        """The files of `spec`, as they are."""
        return _named([(name, File(data)) for name, data in self.files.get("spec", ())])

    def project(self) -> dict[str, File]:
        """A zip file's or a folder's, less caches, secrets and a folder that holds all the rest."""
        uploads = self.files.get("project", ())
        if len(uploads) == 1 and re.fullmatch(r"(?i)[^/]*\.zip", uploads[0][0]):
            files = _named(list(_unzipped(*uploads[0])))
        else:
            files = _named([(name, as_file(data)) for name, data in uploads])
        files = {path: file for path, file in files.items() if not _is_litter(path)}
        if not files:
            raise InvalidInput("There is no project. Choose its folder, or a zip file of it.")
        tops = {path.partition("/")[:2] for path in files}
        if len(tops) == 1 and (top := tops.pop())[1] and top[0] not in ("src", "tests"):
            return {path.partition("/")[2]: file for path, file in files.items()}
        return files


def place(files: Mapping[str, File], folder: Path) -> None:
    """Links come last, and one that leads out is dropped, as it is from any project."""
    folder = folder.resolve()
    links = project_files.links_in({path: file.content for path, file in files.items()})
    for path in sorted(files, key=links.__contains__):
        target = folder / path
        if not Path(os.path.realpath(target)).is_relative_to(folder):
            raise InvalidInput(f"{path!r} leads out of the upload. Leave it out.")
        target.parent.mkdir(parents=True, exist_ok=True)
        if path in links:
            target.symlink_to(links[path].replace("\0", ""))
        else:
            target.touch(0o777 if files[path].executable else 0o666, exist_ok=False)
            target.write_bytes(files[path].content)
    for path in links:
        if not Path(os.path.realpath(folder / path)).is_relative_to(folder):
            (folder / path).unlink()


def _named(uploads: Sequence[tuple[str, File]]) -> dict[str, File]:
    files: dict[str, File] = {}
    for name, file in uploads:
        path = name.replace("\\", "/").removeprefix("./")
        if path in files:
            raise InvalidInput(f"Two files are named {path!r}. Rename one.")
        files[path] = file
    project_files.validate(files)
    return files


def _is_litter(path: str) -> bool:
    """In any case of letters: to some disks `.GIT` is `.git`."""
    return is_private(path) or is_private(path.lower()) or path.startswith("__MACOSX/")


def _unzipped(name: str, data: bytes) -> Iterator[tuple[str, File]]:
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            entries = [e for e in archive.infolist() if not e.filename.endswith(("/", "\\"))]
            entries = [entry for entry in entries if not _is_litter(entry.filename)]
            size = sum(entry.file_size for entry in entries)
            project_files.check_limits(len(entries), size, name)
            for entry in entries:
                with archive.open(entry) as file:
                    content, mode = file.read(entry.file_size + 1), entry.external_attr >> 16
                content = Link(content) if stat.S_ISLNK(mode) else content
                yield entry.filename, File(content, bool(mode & stat.S_IXUSR))
    except (zipfile.BadZipFile, zlib.error, RuntimeError, EOFError, ValueError, OSError):
        raise InvalidInput(
            f"{name} cannot be unpacked. Zip the project again, with no password."
        ) from None
