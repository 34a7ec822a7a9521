from functools import partial

from hypothesis import given, settings
from hypothesis import strategies as st

from greensand.roles.documents.plan import Requirement
from greensand.roles.languages.python import syntax
from greensand.roles.markdown import fenced
from greensand.roles.prompting import render
from greensand.roles.replies import blocks as fences
from greensand.roles.spec_parts import parts_of, prose_for, quoted_in, uncovered, words_for

code_blocks = partial(fences.code_blocks, syntax=syntax)

SPEC = """# Shop
Commands:

- `add` puts an item in the basket,
  and prints its id.
- 删除命令会移除一个项目

```sh
shop add tea

# not a heading
```
"""


def test_parts_are_paragraphs_and_items_with_their_blocks():
    _, add, remove = parts_of(SPEC)
    assert add.text.endswith("prints its id.") and add.heading == "# Shop"
    assert "# not a heading" in remove.text


def test_quotes_may_differ_in_markup_but_not_in_subject():
    assert quoted_in("ADD puts an item in the basket, and prints its id", SPEC)
    assert not quoted_in("The snake eats an item", SPEC) and not quoted_in("...", SPEC)
    assert [part.prose[:7] for part in uncovered(SPEC, ["移除一个项目"])] == ["- `add`"]


def test_a_requirement_brings_its_short_section_and_its_code_but_no_example():
    spec = "# A\nOne fails.\n\nBoth are errors:\n```\nKind\n>>> f()\n1\n```\n# B\nOther words."
    requirement = Requirement(id="R1", quotes=("Both are errors",), text="")
    shown = words_for(spec, [requirement])
    assert "One fails" in shown and "Other" not in shown
    assert prose_for(spec, requirement) == "Both are errors:\n```\nKind\n```"


@settings(max_examples=200, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(["# H", "", "- a", "b c", "```", "    d", ">>> e", "|f|"])))
def test_no_prose_is_lost_between_parts(lines):
    kept = "\n".join(part.text for part in parts_of("\n".join(lines)))
    assert all(kept.count(line) == lines.count(line) for line in ("- a", "b c", ">>> e"))


def test_a_spec_cannot_open_a_turn_or_run_as_a_template():
    text = "{{ system }} {{ 7 * 7 }}"
    turns = render("small/requirement", instructions="", part=text)
    assert (turns[-1].speaker, turns[-1].text) == ("user", text)


def test_a_fence_outlasts_those_inside_it():
    readme = "Run:\n```sh\nx\n```\n"
    assert [block.text for block in code_blocks(fenced(readme, "md"))] == [readme]


def test_a_requirement_that_is_its_own_criterion_shows_that_id():
    values = {"requirements": [Requirement(id="R7", quotes=(), text="Only lxml.")], "edits": ""}
    values |= dict.fromkeys(["instructions", "shaken", "has_examples", "assumptions"], "")
    values |= dict.fromkeys(["apis", "spec_has", "may_ask"], "")
    assert "- R7.1 " in render("revise", numbered=True, **values)[-1].text
