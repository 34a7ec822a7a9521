"""The web page in Chromium: a long run beside a short one, and five live runs beside one.

python -m benchmarks.web_page open
python -m benchmarks.web_page live
"""

import itertools
import json
import statistics
import sys
import tempfile
import time
from pathlib import Path

from greensand.orchestrator.runtime.journal import read_journal
from tests.support.browser import chromium, serving
from tests.support.guest_book import IDEA, GuestBookTeam, variables
from tests.support.model_server import ModelServer
from tests.support.tool_team import calls, shell

EVEN = Path(__file__).parents[1] / "examples/even/.greensand/journal.jsonl"
REPEATED = ("CallReserved", "CallSettled", "Exchange", "SourceEdited", "TestsEdited", "Checked")
WATCHED_SECONDS = 30
NOTE_ARRIVALS = """() => {
  window.arrivals = {};
  new MutationObserver(() => {
    for (const line of document.getElementById("latest").textContent.match(/echo turn-\\d+/g) ?? [])
      arrivals[line] ??= Date.now() / 1000;
  }).observe(document.body, { childList: true, subtree: true });
}"""


def journal_of(length):
    """The recorded run of Even, with its calls, commands and checks over and over."""
    header, *lines = EVEN.read_text("utf-8").splitlines()
    entries = [entry for entry in map(json.loads, lines) if entry["kind"] != "Finished"]
    work = [entry for entry in entries if entry["kind"] in REPEATED]
    text = [header]
    for seq, entry in zip(range(length), itertools.chain(entries, itertools.cycle(work))):  # noqa: B905
        message = dict(entry["message"])
        if "attempt" in message:
            message["step"] += f"/{max(0, seq - len(entries)) // len(work)}"
        text.append(json.dumps(entry | {"seq": seq, "message": message}))
    return "\n".join(text) + "\n"


def opening(root, browser):
    """Each time it is a new folder, which the server has never read."""
    journals = {length: journal_of(length) for length in (50, 5000)}
    print(f"The long journal has {len(journals[5000]) / 2**20:.0f} MB.")
    with serving(root, {}) as address:
        page, names = browser.new_page(), itertools.count()
        page.goto(address)
        page.get_by_text("No model is set").first.wait_for(timeout=0)
        for tab in ("overview", "tests", "activity"):
            seconds = {length: [] for length in journals}
            for _, length in itertools.product(range(7), journals):
                page.goto("about:blank")
                (state := root / str(next(names)) / ".greensand").mkdir(parents=True)
                (state / "journal.jsonl").write_text(journals[length], "utf-8")
                began = time.perf_counter()
                assert page.goto(f"{address}run/{tab}?at={state.parent.name}").ok
                seconds[length].append(time.perf_counter() - began)
            short, long = map(statistics.median, seconds.values())
            print(
                f"{tab:9} {short:.2f} s for 50 entries, {long:.2f} s for 5,000: "
                f"{long - short:.2f} s more, or {long / short:.1f} times as long"
            )


def delays(root, browser, address, count):
    """From each command's entry in the journal to its line on the page, in one browser's tabs."""
    context = browser.new_context()
    context.set_default_timeout(0)
    pages = [context.new_page() for _ in range(count)]
    for page in pages:
        page.goto(address)
        page.get_by_label("Your idea").fill(IDEA)
        page.get_by_label("Show me the plan first").uncheck()
        page.get_by_role("button", name="Build it").click()
    for page in pages:
        page.get_by_role("button", name="Send the answers").click()
    for page in pages:
        page.get_by_text("echo turn-").first.wait_for()
    for page in pages:
        page.evaluate(NOTE_ARRIVALS)
    began = time.time()
    pages[0].wait_for_timeout(1000 * (WATCHED_SECONDS + 5))
    found, arrivals = [], [page.evaluate("arrivals") for page in pages]
    for page, arrived in zip(pages, arrivals, strict=True):
        page.get_by_role("button", name="Stop").click()
        page.get_by_role("button", name="Resume").wait_for()
        journal = root / page.url.rpartition("=")[2] / ".greensand/journal.jsonl"
        for entry in read_journal(journal):
            if began < entry.time < began + WATCHED_SECONDS and hasattr(entry.message, "subject"):
                found.append(arrived[entry.message.subject] - entry.time)  # None may be missing.
    context.close()
    return found


def live(root, browser):
    team = GuestBookTeam()

    def script(request):
        if not request.step.startswith("engineer"):
            return team(request)
        time.sleep(1)
        return calls(shell(f"echo turn-{request.turn}"))

    with ModelServer(script) as model, serving(root, variables(model)) as address:
        one, five = (delays(root, browser, address, count) for count in (1, 5))
    for name, found in (("one run", one), ("five runs", five)):
        middle, worst = statistics.median(found), max(found)
        print(f"{name:9} {len(found)} commands, shown after {middle:.2f} s, at worst {worst:.2f} s")
    print(f"Five take {statistics.median(five) / statistics.median(one):.1f} times as long.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, chromium() as browser:
        (root := Path(folder, "root")).mkdir()
        {"open": opening, "live": live}[sys.argv[1]](root, browser)
