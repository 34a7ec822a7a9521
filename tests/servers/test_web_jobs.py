"""Each job of the web page, in Chromium, with a real engine and a scripted model.

The steps share one run, and so are one test: apart, each worker would pay for a build.
"""

import io
import json
import os
import re
import shutil
import socket
import threading
import zipfile
from contextlib import contextmanager, suppress

import pytest
from playwright.sync_api import expect

from greensand.roles.documents.spec import Memo
from tests.support.browser import chromium, serving
from tests.support.guest_book import CHANGE, IDEA, GuestBookTeam, variables
from tests.support.model_server import ModelServer
from tests.support.recorded_run import MARKUP, record_run
from tests.support.research_team import QUESTION, SOURCES, ResearchTeam
from tests.support.team import QUICK, published

pytestmark = pytest.mark.skipif(
    not (shutil.which("chromium") or os.environ.get("CI")), reason="needs Chromium"
)
PATIENCE = 180_000
KEY = "sk-made-up-0123456789abcdef"
NOTE = "Keep the <b>colours</b> calm."
expect.set_options(timeout=PATIENCE)


class Visitor:
    def __init__(self, browser):
        self.page, self.faults = browser.new_page(), []
        self.page.set_default_timeout(PATIENCE)
        self.page.on("pageerror", self.faults.append)

    def press(self, name):
        self.page.get_by_role("button", name=name, exact=True).click()

    def follow(self, name):
        with self.page.expect_navigation():
            self.page.get_by_role("link", name=name).first.click()

    def fill(self, label, text):
        self.page.get_by_label(label).fill(text)

    def sees(self, place, text):
        expect(self.page.locator(place)).to_contain_text(text)

    def types(self, line):
        self.fill("A command", line)
        self.page.keyboard.press("Enter")
        expect(self.page.get_by_label("A command")).to_have_value("")


class Model:
    """A call can be kept waiting, so that no machine is too fast or slow to see a passing state."""

    def __init__(self):
        self.team, self.researchers, self.held = GuestBookTeam(), ResearchTeam(), {}

    def __call__(self, request):
        for step, released in list(self.held.items()):
            if request.step.startswith(step):
                released.wait()
        is_research = request.step.startswith(("lead", "research", "analyst", "writer", "checker"))
        return (self.researchers if is_research else self.team)(request)

    @contextmanager
    def holding(self, step):
        self.held[step] = threading.Event()
        try:
            yield
        finally:
            self.held.pop(step).set()


def upload(visitor, label, files):
    chosen = [
        {"name": name, "mimeType": "application/octet-stream", "buffer": data}
        for name, data in files.items()
    ]
    visitor.page.get_by_label(label).set_input_files(chosen)


def test_from_an_idea_to_a_changed_and_verified_app(tmp_path, engine):
    root, model = tmp_path / "root", Model()
    root.mkdir()
    safeguards = json.dumps(QUICK | {"proofs": True, "red_first": False, "held_back": False})
    with ModelServer(model) as server, chromium() as browser:
        visitor = Visitor(browser)
        given = variables(server) | {"GREENSAND_SAFEGUARDS": safeguards, "OPENAI_API_KEY": KEY}
        given["GREENSAND_TEAM__REVIEWER"] = "1"  # A call after the tests pass, which can be held.
        with serving(root, given) as address:
            visitor.page.goto(address)
            start_from_an_idea_and_a_file(visitor)
            answer_and_change_the_plan(visitor, model)
            approve_watch_stop_and_resume(visitor, model, root / "guest-book-party")
            read_the_evidence(visitor)
            try_the_app(visitor, address)
            archive = change_and_download(visitor, model)
            verify_an_upload(visitor, archive)
            research_a_question(visitor)
        visitor.sees("#offline:visible", "Start greensand serve again")
        record_run(root / "from-a-terminal", passed=False)
        with serving(root, {"GREENSAND_SANDBOX__ENGINE": f"unix://{tmp_path}/none"}) as address:
            visitor.page.goto(address)
            come_back_with_no_model_and_no_engine(visitor)
            text_stays_text(visitor)
        with serving(root, {}) as address:
            visitor.page.goto(address)
            try_an_example_with_no_key(visitor)
    assert visitor.faults == []


def start_from_an_idea_and_a_file(visitor):
    page = visitor.page
    visitor.sees("#runs", "No runs yet")
    visitor.sees("#model", "openai/scripted")
    visitor.fill("Your idea", IDEA)
    rules = f"Guests sign in the order in which they come. The key is {KEY}."
    files = page.evaluate_handle(
        "text => { const it = new DataTransfer(); it.items.add(new File([text], 'rules.md')); "
        "return it }",
        rules,
    )
    page.dispatch_event(".drop", "drop", {"dataTransfer": files})
    visitor.sees("#estimate", re.compile(r"Likely cost\s*\$"))
    visitor.fill("Spend at most", "plenty")
    visitor.press("Build it")
    visitor.sees(".start .error", "Write dollars as a number")
    visitor.sees(".chosen", "rules.md")
    visitor.fill("Spend at most", "$7")
    page.get_by_label("Your idea").press("Control+Enter")


def answer_and_change_the_plan(visitor, model):
    team = model.team
    visitor.fill("May a guest sign without a name?", "Yes, as a stranger.")
    visitor.press("Send the answers")
    visitor.sees("#decision", "Whoever signs appears on the page")
    visitor.sees("#team", "of $7.00")
    prompt = team.prompts("product_manager")[-1]
    assert all(words in prompt for words in ("Yes, as a stranger.", "in the order", "our party"))

    visitor.fill("Or ask for changes", "Be polite.")
    with model.holding("architect"):
        visitor.press("Change the plan")
        visitor.sees(".verdict", "Working")
    visitor.sees(".verdict", "Needs your approval")
    assert "Be polite." in team.prompts("architect")[-1] and not team.prompts("engineer")


def approve_watch_stop_and_resume(visitor, model, out):
    with model.holding("engineer/write/T1/turn-2"):
        visitor.press("Approve and build")
        visitor.sees("#latest", "$ python -c 'import guestbook")
        visitor.sees(".member:has-text('Engineer')", "at work")
        visitor.sees("#criteria", "has tests")
        visitor.fill("A note to the team", NOTE)
        visitor.press("Send")
        visitor.sees("#notes", "no role has had a turn since")
        assert published(out, Memo) == [Memo(text=NOTE)]
        visitor.press("Stop")
        visitor.sees(".verdict", "Stopped")
    visitor.page.reload()
    with model.holding("reviewer"):
        visitor.press("Resume")
        visitor.sees(".member:has-text('Reviewer')", "at work")
        visitor.sees("#criteria", "3 of 3 green")
        visitor.sees(".verdict", "Working")
    visitor.sees("#decision", "3 of 3 criteria proved")
    visitor.sees(".verdict", "Passed")
    visitor.sees("#notes", f"{NOTE}Read by Engineer")


def read_the_evidence(visitor):
    visitor.follow("See the evidence")
    visitor.sees("#tests", "test_r2c1_signing failed with guestbook.py")
    visitor.follow("Plan")
    visitor.sees("#plan", "The key is [OPENAI_API_KEY]")
    visitor.follow("Files")
    visitor.follow("guestbook.py")
    visitor.sees(".line.run >> nth=-2", "(")
    visitor.sees(".file", "<h1>Guest book</h1>")
    visitor.follow("Activity")
    visitor.page.get_by_text("$ python -c").first.click()
    visitor.sees("details[open]", "Welcome, Ana!")


def try_the_app(visitor, address):
    page = visitor.page
    visitor.follow("Try it")
    assert page.locator("iframe").count() == 0
    visitor.press("Start the preview")
    app = page.frame_locator("#app")
    app.get_by_label("Name").fill("Ana")
    app.get_by_role("button").click()
    expect(app.locator("li")).to_have_text("Welcome, Ana!")
    the_preview_is_confined(page, address)
    visitor.press("Interrupt")
    visitor.press("guestbook welcome Ana")
    visitor.sees("#screen", "Welcome, Ana!")
    visitor.types(r"printf '<i>%s\033[0m\n' $(cut -s -d: -f1 /proc/net/dev) end")
    visitor.sees("#screen", "<i>lo\n<i>end")
    assert re.findall(r"<i>(\w+)", page.inner_text("#screen")) == ["lo", "end"]


def the_preview_is_confined(page, address):
    frame, token = page.frames[1], address.split("/")[-2]
    page.context.add_cookies([{"name": "another", "value": "app's", "url": address}])
    known = frame.evaluate("[location.href, document.referrer, document.cookie]")
    assert token not in known[0] and known[1:] == [known[0], ""]
    attempt = "async code => { try { await eval(code); return 'done' } catch { return 'refused' } }"
    assert frame.evaluate(attempt, "fetch('/')") == "done"
    with socket.create_server(("127.0.0.1", 0)) as listener:
        elsewhere = f"http://127.0.0.1:{listener.getsockname()[1]}/"
        for code in (
            f"fetch('{elsewhere}', {{mode: 'no-cors'}})",
            f"fetch('{address}', {{mode: 'no-cors'}})",
            f"open('{elsewhere}').name",
            f"top.location = '{elsewhere}'",
            "parent.location.href",
        ):
            assert frame.evaluate(attempt, code) == "refused", code
        with page.expect_console_message(lambda message: "frame-src" in message.text):
            frame.evaluate(f"setTimeout(() => location = '{elsewhere}')")
        # Chromium connects ahead of a navigation that it then refuses. It must send nothing.
        listener.settimeout(0.3)
        with suppress(TimeoutError):
            while True:
                with listener.accept()[0] as connection, suppress(TimeoutError):
                    connection.settimeout(0.3)
                    assert connection.recv(1000) == b""


def change_and_download(visitor, model):
    page = visitor.page
    visitor.follow("Overview")
    project = page.url
    visitor.fill("Ask for a change", CHANGE)
    with model.holding("product_manager/revision"):
        visitor.press("Make the change")
        visitor.sees("#decision", f"{CHANGE}The latest change")
    visitor.sees("#decision", "R3.1 added: The page says how many have signed")
    page.wait_for_url(project)
    with page.expect_download() as download:
        page.get_by_role("link", name="Download").click()
    archive = zipfile.ZipFile(download.value.path())
    assert b"{len(names)} signed" in archive.read("guest-book-party/guestbook.py")
    assert not [name for name in archive.namelist() if ".greensand" in name]
    visitor.follow("Try it")
    visitor.sees("#screen", "Choose a command")  # The earlier console had the earlier code.
    return archive


def verify_an_upload(visitor, archive):
    broken = io.BytesIO()
    with zipfile.ZipFile(broken, "w") as copy:
        for name in archive.namelist():
            data = archive.read(name)
            is_source = name.endswith("/guestbook.py")
            copy.writestr(name, data.replace(b"stranger", b"nobody") if is_source else data)
    visitor.follow("New")
    visitor.follow("Verify")
    spec = archive.read("guest-book-party/docs/spec.md")
    upload(visitor, "Choose a zip", {"book.zip": broken.getvalue()})
    upload(visitor, "Choose files", {"spec.md": spec})
    visitor.press("Verify it")
    visitor.sees("#decision", "3 of 4 criteria proved, 1 failed")
    assert "Engineer" not in visitor.page.inner_text("#team")
    visitor.follow("See what fails")
    visitor.sees("#tests", "Welcome, nobody!")


def research_a_question(visitor):
    visitor.follow("New")
    with visitor.page.expect_navigation():
        visitor.page.get_by_role("link", name="Research", exact=True).click()
    visitor.fill("Your question", QUESTION)
    upload(visitor, "Choose files", {name: text.encode() for name, text in SOURCES.items()})
    visitor.press("Research it")
    visitor.sees("#criteria", "unanswerable")
    visitor.follow("Read the answer")
    visitor.sees("body", "Injuries on Mill Road fell by 18%.")
    visitor.follow("Back to the overview")


def try_an_example_with_no_key(visitor):
    visitor.sees("#obstacles", "No model is set")
    with visitor.page.expect_navigation():
        visitor.page.locator(".tile", has_text="to-do").get_by_text("Try it").click()
    visitor.press('todo add "Buy milk"')
    visitor.types("todo list | tr a-z A-Z")
    visitor.sees("#screen", "BUY MILK")
    visitor.press("Reset")
    visitor.sees("#screen", "Choose a command")


def come_back_with_no_model_and_no_engine(visitor):
    for words in ("Docker is not running", "ANTHROPIC_API_KEY=... greensand serve"):
        visitor.sees("#obstacles", words)
    visitor.fill("Your idea", IDEA)
    visitor.press("Build it")
    visitor.sees(".start .error", "engine")
    assert visitor.page.get_by_label("Your idea").input_value() == IDEA
    verdicts = ["Failed", "Passed", "Failed", "Passed"]
    expect(visitor.page.locator(".run-row .badge")).to_have_text(verdicts)
    visitor.follow("Change · guest-book-party")
    visitor.sees("#decision", "4 of 4 criteria proved")
    visitor.follow("Try it")
    visitor.press("Start the preview")
    visitor.sees("#screen", "engine")


def text_stays_text(visitor):
    page = visitor.page
    page.set_viewport_size({"width": 360, "height": 700})
    visitor.follow("Your runs")
    for link in ("from-a-terminal", "Try it", "Plan", "Tests", "Files", "Activity", "Full report"):
        visitor.follow(link)
        assert MARKUP[:13] in page.inner_text("h1"), link
        assert page.locator("#planted").count() == 0 and page.title() != "ran", link
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), link
