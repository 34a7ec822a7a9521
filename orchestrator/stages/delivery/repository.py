"""A git repository, worked with plumbing alone so that no file of the project is ever run."""

import os
import re
import shutil
import subprocess
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Self

from greensand.orchestrator.inputs.patch import mode_of
from greensand.orchestrator.runtime.errors import InvalidInput
from greensand.sandbox.files import File, Link, folders_of
from greensand.sandbox.git import command, environment

Changes = Mapping[str, File | None]
"""By path from the repository's top. None deletes."""

# Settings that name a program, or need one. An empty value switches each off.
_PROGRAMS = r"^(filter\..*\.(clean|smudge|process|required)|hook\..*\.event)$"
_NOBODY = {"NAME": "greensand", "EMAIL": "greensand@localhost"}


@dataclass(frozen=True)
class Repository:
    top: Path

    @classmethod
    def around(cls, folder: Path) -> Self | None:
        """git's own search would take generated files named HEAD, objects and refs for one."""
        if not shutil.which("git"):
            raise InvalidInput("--git needs git, which is not on PATH. Install it.")
        folder = folder.resolve()
        top = next((f for f in (folder, *folder.parents) if (f / ".git").exists()), None)
        return cls(top) if top else None

    @classmethod
    def create(cls, folder: Path) -> Self:
        repository = cls(folder.resolve())
        repository._run("init", "--quiet")
        return repository

    def prefix(self, folder: Path) -> str:
        return "".join(f"{part}/" for part in folder.resolve().relative_to(self.top).parts)

    def head(self) -> str:
        """Empty before the first commit."""
        return self._git("rev-parse", "--quiet", "--verify", "HEAD", may_fail=True).strip()

    def ignores(self, folder: Path) -> bool:
        prefix = self.prefix(folder)
        return bool(prefix and self._git("check-ignore", f"./{prefix}", may_fail=True))

    def files(self, prefix: str, *options: str) -> list[str]:
        listed = self._git("ls-files", "-z", *options, "--", f":(literal){prefix or '.'}")
        return listed.split("\0")[:-1]

    def uncommitted(self) -> list[str]:
        options = ("--no-renames", "--untracked-files=all", "--ignore-submodules=dirty")
        status = self._git("--no-optional-locks", "status", "--porcelain", "-z", *options)
        return [entry[3:] for entry in status.split("\0")[:-1]]

    def commit(
        self, changes: Changes, parent: str, name: str, message: str, *, switch: bool
    ) -> tuple[str, str] | None:
        """The new branch and its commit, or one made before. None if nothing has changed.

        With `switch` the working tree already holds the changes, and the branch becomes its own.
        """
        entries = self._entries(changes)
        parent = parent or self._start()
        with TemporaryDirectory() as scratch:
            index = {"GIT_INDEX_FILE": f"{scratch}/index"}
            self._git("read-tree", parent, variables=index)
            self._git("update-index", "-z", "--index-info", data=entries, variables=index)
            tree = self._git("write-tree", variables=index).strip()
        branch, commit = self._branch_for(name, tree)
        if tree == self._git("rev-parse", f"{parent}^{{tree}}").strip():
            return (branch, commit) if commit else None
        if not commit:
            commit = self._commit_tree(tree, message, "-p", parent)
            self._git("update-ref", "-m", "greensand", f"refs/heads/{branch}", commit, "")
        if switch:
            self._git("update-index", "-z", "--index-info", data=entries)
            self._git("symbolic-ref", "-m", "greensand", "HEAD", f"refs/heads/{branch}")
        return branch, commit

    def _start(self) -> str:
        """An empty first commit, which gives a pull request its base."""
        commit = self._commit_tree(self._git("mktree").strip(), "Start\n")
        self._git("update-ref", "HEAD", commit, "")
        return commit

    def _entries(self, changes: Changes) -> bytes:
        self._require_ours(changes)
        nothing = "0" * len(self._git("hash-object", "--stdin").strip())
        entries = [f"0 {nothing}\t{path}\0" for path, file in changes.items() if file is None]
        for path, file in changes.items():
            if file is not None:  # With its path, git gives it the repository's line ends.
                how = "--no-filters" if isinstance(file.content, Link) else f"--path={path}"
                blob = self._git("hash-object", "-w", "--stdin", how, data=file.content).strip()
                entries.append(f"{mode_of(file):o} {blob}\t{path}\0")
        return os.fsencode("".join(entries))

    def _require_ours(self, changes: Changes) -> None:
        """Without its filter, a file that is meant to be encrypted would be committed as it is."""
        written = os.fsencode("".join(f"{path}\0" for path, file in changes.items() if file))
        fields = self._git("check-attr", "-z", "--stdin", "filter", data=written).split("\0")
        for path, name in zip(fields[:-1:3], fields[2::3], strict=True):
            if {f"filter.{name}.clean", f"filter.{name}.process"} & {*self._programs}:
                raise InvalidInput(
                    f"{path} needs git's filter `{name}`, and greensand runs none. "
                    "Resume with --no-git, and commit the files yourself."
                )
        for folder in {folder for path in changes for folder in folders_of(path)}:
            if (self.top / folder / ".git").exists():
                raise InvalidInput(
                    f"{folder} is a repository of its own. Resume with --no-git, and commit the "
                    "files yourself."
                )

    def _branch_for(self, name: str, tree: str) -> tuple[str, str]:
        """A name that is free here and on the remotes, or the branch that has this tree already."""
        listing = ("--format=%(refname) %(objectname) %(tree)", "refs/heads", "refs/remotes")
        refs = [line.split(" ") for line in self._git("for-each-ref", *listing).split("\n")[:-1]]
        same = {ref: commit for ref, commit, its in refs if its == tree}
        names = {re.sub(r"refs/(heads|remotes/[^/]+)/", "", ref).lower() for ref, _, _ in refs}
        taken = names.union(*map(folders_of, names))
        first = f"greensand{'-' if 'greensand' in names else '/'}{name}"
        branches = (f"{first}-{number}".removesuffix("-1") for number in count(1))
        branch = next(b for b in branches if b not in taken or f"refs/heads/{b}" in same)
        return branch, same.get(f"refs/heads/{branch}", "")

    def _commit_tree(self, tree: str, message: str, *options: str) -> str:
        who: dict[str, str] = {}
        for role in ("GIT_AUTHOR", "GIT_COMMITTER"):
            known = {key: text for key, text in os.environ.items() if key.startswith(role)}
            ask = ("-c", "user.useConfigOnly=true", "var", f"{role}_IDENT")
            if not self._git(*ask, variables=known, may_fail=True):
                who |= {f"{role}_{part}": text for part, text in _NOBODY.items()}
            who |= {key: text for key, text in known.items() if text}
        arguments = ("-c", "i18n.commitEncoding=UTF-8", "commit-tree", "--no-gpg-sign", *options)
        return self._git(*arguments, tree, data=message.encode(), variables=who).strip()

    @cached_property
    def _programs(self) -> Collection[str]:
        listing = ("config", "-z", "--name-only", "--get-regexp", _PROGRAMS)
        return self._run(*listing, may_fail=True).split("\0")[:-1]

    def _git(
        self,
        *arguments: str,
        data: bytes = b"",
        variables: Mapping[str, str] | None = None,
        may_fail: bool = False,
    ) -> str:
        off = [f"--config-env={key}=GREENSAND_NOTHING" for key in self._programs]
        return self._run(*off, *arguments, data=data, variables=variables, may_fail=may_fail)

    def _run(
        self,
        *arguments: str,
        data: bytes = b"",
        variables: Mapping[str, str] | None = None,
        may_fail: bool = False,
    ) -> str:
        done = subprocess.run(
            command(self.top, *arguments),
            env={**environment(), "GREENSAND_NOTHING": "", **(variables or {})},
            input=data,
            capture_output=True,
            check=False,
        )
        if done.returncode and not may_fail:
            said = " ".join(done.stderr.decode(errors="replace").split())[:400]
            raise InvalidInput(f"git failed in {self.top}. Mend what it says: {said}")
        return os.fsdecode(done.stdout)
