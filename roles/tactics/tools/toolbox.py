"""Carries out a model's calls. What the shell changed counts as an edit, under the same rules."""

import difflib
import shlex
from collections.abc import Mapping, Sequence
from contextlib import AsyncExitStack, suppress
from posixpath import dirname
from typing import Any, Protocol

from greensand.roles.context import Context
from greensand.roles.documents.work import Edited, Exchange, Splice
from greensand.roles.markdown import clip
from greensand.roles.message import Record
from greensand.roles.ports import Tool, ToolCall, Unusable
from greensand.roles.replies.edits import apply_edit
from greensand.roles.replies.paths import project_path
from greensand.roles.tactics.tools import definitions as calls
from greensand.sandbox.errors import ProjectError
from greensand.sandbox.files import File, as_file, validate
from greensand.sandbox.options import CheckOptions
from greensand.sandbox.runner import FOLDER, Shell

Changes = Mapping[str, str | None]
_OUTPUT = 0.12  # of the window, for one result
_LARGEST = 2_000_000  # bytes
_DIFF = 6000  # characters of a diff that are kept for people


class Workplace(Protocol):
    """What differs between the roles."""

    kind: type[Edited]

    @property
    def files(self) -> Mapping[str, str | bytes]:
        """All that the role may see."""

    @property
    def own(self) -> Mapping[str, str]:
        """The files that its edits have made."""

    @property
    def surprises(self) -> set[str]:
        """Files that changed behind its back."""

    async def options(self) -> CheckOptions: ...

    def vet(self, path: str, old: str, new: str | None, *, whole: bool) -> None:
        """Raise Unusable unless the role may make this change. None deletes."""

    async def check(self) -> tuple[str, bool]:
        """What the checks found, and whether they passed."""

    def dispute(self, test: str) -> str:
        """The test's full id, or Unusable."""

    def closing(self, reply: str) -> tuple[Changes, dict[str, str]]:
        """The files and the disputes in a reply that calls no tool."""

    def objection(self) -> str:
        """Why the step cannot end yet, if it cannot."""


class Toolbox:
    def __init__(self, context: Context, place: Workplace, stack: AsyncExitStack) -> None:
        self.place, self._context, self._stack = place, context, stack
        self._shell: Shell | None = None
        self._options: CheckOptions | None = None
        self._sent: dict[str, bytes] = {}

    @property
    def tools(self) -> Sequence[Tool]:
        return calls.TOOLS

    def objection(self) -> str:
        return self.place.objection()

    def told(self, text: str) -> Exchange:
        if surprises := ", ".join(sorted(self.place.surprises)):
            notice = f"A person or a rollback has changed {surprises}. Read what you rely on again."
            return self.place.kind(text=f"{text}\n\n{notice}".strip())
        return Exchange(text=text)

    async def use(self, call: ToolCall) -> Exchange:
        subject = next(map(str, call.arguments.values()), "")
        about: dict[str, Any] = {"call_id": call.id, "tool": call.name}
        try:
            asked = calls.understood(call)
            subject = str(next(iter(asked.model_dump().values()), ""))
            if self.place.surprises:
                result = self.told("Not run.").model_copy(update={"failed": True})
            else:
                result = await self._carry_out(asked)
        except (Unusable, ProjectError) as error:
            result = Exchange(text=str(error), failed=True)
        text = clip(result.text, self._context.room(_OUTPUT))
        return result.model_copy(update=about | {"subject": clip(subject, _DIFF), "text": text})

    async def take(self, reply: str) -> Exchange:
        try:
            files, disputed = self.place.closing(reply)
            return self._edited(files, "", disputed=disputed)
        except Unusable as error:
            return Exchange(text=str(error), failed=True)

    async def _carry_out(self, call: Record) -> Exchange:
        match call:
            case calls.ShellCall(command=command, timeout=timeout):
                return await self._run(command, min(600, timeout) if timeout > 0 else 60)
            case calls.WriteCall(path=path, content=content) if _is_scratch(path):
                folder, text = shlex.quote(dirname(path)), shlex.quote(content)
                return await self._run(
                    f"mkdir -p {folder}; printf %s {text} >{shlex.quote(path)}", 60
                )
            case calls.WriteCall(path=path, content=content):
                return self._write(self._path(path), content, whole=True)
            case calls.EditCall(path=path, old=old, new=new):
                path = self._path(path)
                return self._write(path, _replaced(self._text(path), old, new, path), whole=False)
            case calls.AddPackageCall(name=name):
                return await self._add_package(name)
            case calls.DisputeCall(test=test, reason=reason):
                text = "Noted. The product manager will rule once you end this step."
                return Exchange(text=text, disputed={self.place.dispute(test): reason})
        found, passed = await self.place.check()
        return Exchange(text=found, failed=not passed)

    def _path(self, name: str) -> str:
        return self._context.originals.real_path(project_path(name.removeprefix(FOLDER)))

    def _text(self, path: str, files: Mapping[str, str | bytes] | None = None) -> str:
        content = (self.place.files if files is None else files).get(path, "")
        return content if isinstance(content, str) else self._decode(path, content) or ""

    def _decode(self, path: str, data: bytes) -> str | None:
        if path in self._context.existing:
            return self._context.decode(path, data)
        with suppress(UnicodeError):  # A new file is stored as it is, line ends and all.
            return None if b"\0" in data or len(data) > _LARGEST else data.decode()
        return None

    def _write(self, path: str, text: str, *, whole: bool) -> Exchange:
        files, syntax = self.place.files, self._context.language.syntax
        self.place.vet(path, self._text(path, files), text, whole=whole)
        if path not in files:
            validate(dict.fromkeys([*files, path], File(b"")))
        try:
            syntax.check(text if syntax.is_code(path) else "", path)
        except Unusable as error:
            return self._edited(
                {path: text}, f"Saved {path}, but it does not parse: {error}", failed=True
            )
        return self._edited({path: text}, f"Saved {path}.")

    async def _add_package(self, name: str) -> Exchange:
        context, present = self._context, (await self.place.options()).packages or ()
        allowed, spec = [*context.leave.allowed, *present], context.state.plan.own_words
        screened = context.language.packages.screen([name], allowed=allowed, spec=spec)
        if context.leave.require(screened).refused:
            raise Unusable(f"{name} may not be installed. Do without it.")
        await context.runner.prepare([*present, *screened.accepted], context.language.toolchain)
        text = f"Installed {', '.join(screened.accepted) or 'nothing: it is built in'}."
        return self.place.kind(text=text, packages=screened.accepted)

    async def _run(self, command: str, timeout: float) -> Exchange:
        files = self.place.files
        shell, refreshed = await self._shell_with(files)
        ran = await shell.run(command, timeout)
        kept: dict[str, str | None] = {}
        notes = [f"{path} is not kept: {why}." for path, why in ran.left_out.items()]
        for path, file in ran.changes.items():
            text = file and self._decode(path, file.content)
            if file and text is None and path not in files:
                notes.append(f"{path} is not kept: it is not text, or is very large.")
                continue
            if file or path in self._sent:
                self._sent[path] = file.content if file else b"\0deleted"
            try:
                if file and text is None:
                    raise Unusable("It is not text any more.")
                if (file and text != self._text(path, files)) or (path in files) != bool(file):
                    self.place.vet(project_path(path), self._text(path, files), text, whole=True)
                    kept[path] = text
            except Unusable as error:
                notes.append(f"The change to {path} is undone. {error}")
        notes += [f"Changed: {clip(', '.join(kept), 600)}"] if kept else []
        if refreshed or ran.restarted:
            notes.append("The sandbox was replaced: the files are kept, but no process or data.")
        ending = ran.limit or (f"Exit code {ran.exit_code}" if ran.exit_code else "")
        said = "\n".join(filter(None, [ran.output.rstrip(), ending, *notes[:20]]))
        return self._edited(kept, said or "No output.", failed=ran.exit_code != 0, files=files)

    async def _shell_with(self, files: Mapping[str, str | bytes]) -> tuple[Shell, bool]:
        """The shell, brought in line with the files, and whether that took a new container."""
        options, refreshed = await self.place.options(), False
        now = {path: as_file(content).content for path, content in files.items()}
        if self._shell is None:
            self._shell = await self._stack.enter_async_context(
                self._context.runner.shell(files, options)
            )
        else:
            stale = {p for p in now.keys() | self._sent.keys() if now.get(p) != self._sent.get(p)}
            if stale:
                await self._shell.write({path: files.get(path) for path in stale})
            if refreshed := options != self._options:
                await self._shell.refresh(options)
        self._sent, self._options = now, options
        return self._shell, refreshed

    def _edited(
        self,
        changes: Changes,
        text: str,
        files: Mapping[str, str | bytes] | None = None,
        **fields: Any,
    ) -> Exchange:
        if not changes:
            return Exchange(text=text, **fields)
        own, files = self.place.own, self.place.files if files is None else files
        splices = {
            path: None if new is None else Splice.between(own.get(path, ""), new)
            for path, new in changes.items()
        }
        diffs = (_diff(path, self._text(path, files), new) for path, new in changes.items())
        return self.place.kind(
            text=text, changes=splices, diff=clip("".join(diffs), _DIFF), **fields
        )


def _is_scratch(path: str) -> bool:
    return path.startswith("/tmp/") and not path.startswith(FOLDER)


def _replaced(text: str, old: str, new: str, path: str) -> str:
    if not old.strip() and text:
        raise Unusable("`old` is empty. Give the text to replace, or use write.")
    if text.count(old) == 1:
        return text.replace(old, new)
    if text.count(old) > 1:
        raise Unusable(
            f"`old` stands in {text.count(old)} places of {path}. Add neighbouring lines."
        )
    return apply_edit(text, old.split("\n"), new.split("\n"), path)


def _diff(path: str, old: str, new: str | None) -> str:
    labels = (path if old else "/dev/null", "/dev/null" if new is None else path)
    lines = difflib.unified_diff(old.splitlines(), (new or "").splitlines(), *labels, lineterm="")
    return "".join(f"{line}\n" for line in lines)
