"""What the web page reads: uploads, a console's output, an app's headers and its commands."""

import io
import stat
import tempfile
import zipfile
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from greensand.orchestrator.reports.usage import tryout
from greensand.orchestrator.runtime.errors import InvalidInput
from greensand.roles.documents.plan import Design
from greensand.sandbox.errors import ProjectError
from greensand.servers.web.consoles import Transcript
from greensand.servers.web.preview import for_the_browser
from greensand.servers.web.uploads import Posted, place
from greensand.servers.web.words import prose

SEEDED = settings(derandomize=True, max_examples=80, deadline=None)


def zipped(files, links=()):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, data in files.items():
            entry = zipfile.ZipInfo(name)
            entry.external_attr = (stat.S_IFLNK if name in links else stat.S_IFREG) << 16
            archive.writestr(entry, data, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()


def project(data):
    return Posted({}, {"project": [("Project.ZIP", data)]}).project()


@pytest.mark.parametrize(
    "names",
    [
        ["a.py", "tests/b.py"],
        ["app/a.py", "app/tests/b.py", "__MACOSX/app/._a.py", "app/.DS_Store", "app/"],
        ["app\\a.py", "app\\tests\\b.py", "app\\.env", "app\\"],
        ["./a.py", "./tests/b.py", "./.GIT/config", "./.greensand/journal.jsonl"],
    ],
)
def test_a_project_reads_the_same_however_it_was_zipped(names):
    assert list(project(zipped(dict.fromkeys(names, b"x")))) == ["a.py", "tests/b.py"]
    folder = [(name, b"x") for name in names if name[-1] not in "/\\"]
    assert list(Posted({}, {"project": folder}).project()) == ["a.py", "tests/b.py"]


@pytest.mark.parametrize(
    ("data", "reason"),
    [
        (lambda: b"not a zip", "cannot be unpacked"),
        (lambda: zipped({"a": "x" * 999})[:-30], "cannot be unpacked"),
        (lambda: zipped({}), "There is no project"),
        (lambda: zipped({"../a": "x"}), "not a relative path"),
        (lambda: zipped({"/tmp/a": "x"}), "not a relative path"),
        (lambda: zipped({"a": "..", "a/b": "x"}, links=["a"]), "both a file and a folder"),
        (lambda: zipped({"a": bytes(201 * 2**20)}), "more than 200 MB"),
    ],
)
def test_a_bad_zip_is_refused(data, reason):
    with pytest.raises((InvalidInput, ProjectError), match=reason):
        project(data())


PATHS = st.lists(st.sampled_from(["a", "b", "..", ".", "/", "/", "\\"]), min_size=1).map("".join)


@SEEDED
@given(st.dictionaries(PATHS | st.sampled_from(["a", "b", "a/b", "b/a"]), st.none() | PATHS))
def test_no_upload_leaves_its_folder(entries):
    links = [name for name, target in entries.items() if target]
    data = zipped({name: target or "x" for name, target in entries.items()}, links)
    with tempfile.TemporaryDirectory() as around:
        folder = Path(around).resolve() / "1/2"
        folder.mkdir(parents=True)
        with suppress(InvalidInput, ProjectError):
            place(project(data), folder)
        for path in Path(around).rglob("*"):
            with suppress(RuntimeError):  # A loop of links leads nowhere.
                assert path.name == "1" or path.resolve().is_relative_to(folder)


def test_typed_words_and_files_make_one_spec():
    files = [("spec.md", "Café, see [it](a.csv).\r\n".encode("utf-16")), ("a.csv", b"x,y\n1,2\n")]
    spec = Posted({"idea": "A till."}, {"spec": files}).spec()
    assert "A till." in spec.text and "Café" in spec.text and list(spec.attachments) == ["a.csv"]
    for uploads, reason in ((files[:1], r"^spec\.md.*a\.csv"), (files * 2, "Two files")):
        with pytest.raises(InvalidInput, match=reason):
            Posted({}, {"spec": uploads}).spec()


def test_only_backticks_become_markup():
    assert prose("<i> `a<b>` &") == "&lt;i&gt; <code>a&lt;b&gt;</code> &amp;"


PRINTED = (
    "\x1b]ports;1538 \x07$ go\r\n\x1b[31mé\x1b[0m\r\n1%\r\x1b]ports;1538 1F40 \x0799%\r\n"
    "\x1b]0;title\x07$ "
).encode()


@SEEDED
@given(st.sets(st.integers(0, len(PRINTED))))
def test_a_console_reads_the_same_in_any_pieces(cuts):
    transcript, ends = Transcript(), [0, *sorted(cuts), len(PRINTED)]
    for start, end in pairwise(ends):
        transcript.add(PRINTED[start:end])
    assert (transcript.text, transcript.ports) == ("$ go\né\n99%\n$ ", [8000])


def test_an_app_keeps_its_cookies_and_redirects_and_sets_no_policy():
    headers = {
        b"Location": b"http://127.0.0.1:8000/home?a=1",
        b"Set-Cookie": b"id=1; SameSite=Lax; HttpOnly; Domain=localhost",
        b"X-Frame-Options": b"DENY",
        b"Content-Security-Policy-Report-Only": b"default-src 'none'; report-uri //a.test",
        b"X-Total": b"3",
    }
    assert dict(for_the_browser(headers.items())) == {
        b"location": b"/home?a=1",
        b"set-cookie": b"id=1; HttpOnly; SameSite=None; Secure; Partitioned",
        b"x-total": b"3",
    }


@pytest.mark.parametrize(
    ("usage", "contract", "server"),
    [
        (["export DATABASE_URL=postgresql://x/y", "shop serve  # open it"], "", "shop serve"),
        (["pip install .", "DATABASE_URL=x uvicorn app:app &"], "", "uvicorn app:app"),
        (["curl localhost:8000/server", "python -m shop"], "GET /items lists", "python -m shop"),
        (["npm install", "npm test", "npm start"], "", "npm start"),
        (["todo add 'Buy milk'", "todo list"], "", ""),
        (['todo add "Reboot the server"', "testdata make"], "", ""),
    ],
)
def test_the_command_that_starts_an_app(usage, contract, server):
    design = Design(name="", modules=(), usage=usage, contract=[contract])
    assert tryout(design, "").server == server


def test_a_readme_gives_commands_without_their_output():
    readme = "```sh\npip install .\npytest\n```\n```console\n$ calc '1 #2'\n3\n```\n```js\nx\n```"
    assert tryout(Design(name="", modules=()), readme) == (["calc '1 #2'"], "")
