"""spec-kit, Kiro, OpenSpec, Gherkin, Word and PDF. The samples are model-written."""

import io
import sys
import zipfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from greensand.orchestrator.inputs.documents import read_document
from greensand.orchestrator.inputs.spec import parse_spec, read_record, read_spec, read_specs
from greensand.orchestrator.runtime.errors import InvalidInput
from greensand.roles.documents.plan import Requirement, Requirements
from greensand.roles.documents.revision import Revision
from greensand.roles.spec_diff import SpecDiff
from greensand.roles.spec_ids import own_ids, traced
from greensand.roles.spec_units import units_of
from tests.orchestrator.test_spec_files import asked, kinds, recorded, write

SPEC_KIT = {
    "specs/001-pay/spec.md": """\
# Feature Specification: Pay

**Feature Branch**: `001-pay`
**Status**: Draft

<!-- Fill this in. -->

### User Story 2 - Refund (Priority: P1)

**Why this priority**: Money.

1. **Given** a payment, **When** it is refunded, **Then** the balance is back. Nothing else changes.

### Functional Requirements

- **FR-001**: It MUST round down. Always.

## Review & Acceptance Checklist

- [x] No implementation details
""",
    "specs/001-pay/plan.md": "Use `pay/ledger.py`. See [research](research.md), [x](gone.md).",
    "specs/001-pay/research.md": "Redis was rejected.",
    "specs/001-pay/tasks.md": "- [ ] T001 Create the project",
    "specs/001-pay/contracts/api.ts": "type Pay = { cents: number }",
    "specs/001-pay/checklists/requirements.md": "- [x] Is testable",
    ".specify/memory/constitution.md": "Few dependencies.",
}
KIRO = """\
### Requirement 3

**User Story:** As a buyer, I want refunds.

#### Acceptance Criteria

1. WHEN a refund is made THEN the system SHALL log it
   1. with the time
2. IF it is late THEN the system SHALL refuse

3.3. WHEN it is done THEN the system SHALL say so
"""
DELTA = """\
## ADDED Requirements
### Requirement: Refunds
It SHALL refund.

#### Scenario: Late refund
- **WHEN** it is late
- **THEN** it is refused

## REMOVED Requirements
### Requirement: Vouchers
"""
FEATURE = '''\
Feature: Pay
  Background:
    Given a shop

  @slow
  Scenario: Refund
    When I write
      """
      Scenario: not one
      """
    Then it is back

  Rule: Limits
    Scenario Outline: Too much
      When I pay <n>
      Examples:
        | n |
        | 9 |
'''


def labels(spec):
    return [(u.label, u.is_criterion) for u in units_of(spec.text) if u.asks]


def test_spec_kit(tmp_path):
    folder = write(tmp_path, SPEC_KIT) / "specs/001-pay"
    spec = read_spec(folder)
    assert kinds(spec) == {
        "spec.md": "prose",
        **dict.fromkeys(["plan.md", "contracts/api.ts"], "design"),
        **dict.fromkeys(["research.md", "tasks.md"], "background"),
    }
    assert labels(spec) == [("US2.1", True), ("US2.1", False), *[("FR-001", False)] * 2]
    assert all(name in " ".join(spec.unread) for name in ("checklists", "constitution", "gone.md"))
    assert "plan.md" in read_spec(folder / "spec.md").unread[0]
    whole = read_specs([folder, tmp_path / ".specify/memory/constitution.md"])
    assert kinds(whole)["constitution.md"] == "design"

    again = read_record(recorded(spec, tmp_path / "out", "\nOne more thing.\n"))
    assert asked(again) == [*asked(spec), "One more thing."]
    write(folder, {"tasks.md": "- [x] T001 Create the project"})
    assert not SpecDiff.between(spec.text, read_spec(folder).text).edits


def test_a_design_outside_a_kit_is_prose_and_so_is_one_named_alone(tmp_path):
    write(tmp_path, SPEC_KIT | {"own/spec.md": "Pay.", "own/design.md": "Buttons are red."})
    assert asked(read_spec(tmp_path / "own")) == ["Pay.", "Buttons are red."]
    assert asked(read_spec(tmp_path / "specs/001-pay/research.md")) == ["Redis was rejected."]


def test_kiro(tmp_path):
    files = {"requirements.md": KIRO, "design.md": "Use a queue.", "tasks.md": "- [ ] 1. Start"}
    write(tmp_path / ".kiro", {"steering/tech.md": "Flask.", "hooks/a.json": "{}"})
    spec = read_spec(write(tmp_path / ".kiro/specs/pay", files))
    ids = ["", ".1", "", ".2", ".3"]
    assert labels(spec) == [(f"Requirement 3{id}", bool(id)) for id in ids]
    write(tmp_path / ".kiro/specs/ship", files)
    both = read_spec(tmp_path / ".kiro")
    assert ("Requirement 3.1 in specs/ship", True) in labels(both)
    assert (kinds(both)["steering/tech.md"], both.attachments) == ("design", {})


def test_openspec(tmp_path):
    change = {"proposal.md": "## Why\nMoney.", "tasks.md": "- [ ] 1.1", "specs/pay/spec.md": DELTA}
    spec = read_spec(write(tmp_path / "openspec/changes/refunds", change))
    assert list(kinds(spec).values()) == ["prose", "design", "background"]
    assert labels(spec) == [("Refunds", False), ("Late refund", True), ("Removed: Vouchers", False)]
    assert asked(spec)[1].endswith("**THEN** it is refused")
    write(tmp_path / "openspec", {"specs/pay/spec.md": "It pays."})
    assert asked(read_spec(tmp_path / "openspec")) == ["It pays."]


def test_gherkin_in_a_file_or_a_fence_and_in_french(tmp_path):
    french = "# language: fr\nFonctionnalité: Payer\n  Scénario: Trop\n    Soit 9 €\n"
    write(tmp_path, {"a.feature": FEATURE.replace("\n", "\r\n"), "b.feature": french})
    for spec in (read_spec(tmp_path / "a.feature"), parse_spec(f"```gherkin\n{FEATURE}```")):
        assert labels(spec) == [("Refund", True), ("Too much", True)]
        assert asked(spec)[0].startswith("@slow") and asked(spec)[1].endswith("| 9 |")
    assert labels(read_spec(tmp_path / "b.feature")) == [("Trop", True)]


def plan(units, *criteria, **fields):
    first = Requirement(id="R1", quotes=(), text="Refunds.", units=units, criteria=criteria)
    return Requirements(title="", requirements=(first,), **fields)


def criteria(document):
    return {criterion.id: criterion.text for criterion in document.criteria}


def test_each_scenario_is_one_criterion_whatever_the_product_manager_says():
    document = traced(plan((1, 2, 4), "§2 is logged", "refuse if late", "is quick"), KIRO)
    assert criteria(document) == {
        "R1.1": "[Requirement 3.1] is logged",
        "R1.2": "[Requirement 3.2] refuse if late",
        "R1.3": "is quick",
        "R2.1": "[Requirement 3.3] 3.3. WHEN it is done THEN the system SHALL say so",
    }
    ids = own_ids(document.requirements[0], KIRO)
    assert ids == ("Requirement 3", "Requirement 3.1", "Requirement 3.2")
    assert criteria(traced(document, KIRO)) == criteria(document)
    assert criteria(traced(plan((1, 2)), DELTA)) == {
        "R1.1": "Refunds.",
        "R1.2": "[Late refund] WHEN it is late THEN it is refused",
    }


def test_an_update_adds_only_new_scenarios_under_unused_ids():
    revised = traced(plan((2, 4, 5), "logs", retired=("R1.2",), revision=Revision()), KIRO, {4})
    assert list(criteria(revised)) == ["R1.1", "R1.3"]
    assert [(c.id, c.kind) for c in revised.revision.changes] == [("R1.3", "added")]


LINES = [*(KIRO + DELTA + FEATURE).splitlines(True), "```gherkin\n", "```\n", "- ", "  ", "===\n"]


@settings(derandomize=True, database=None, deadline=None, max_examples=200)
@given(st.lists(st.sampled_from(LINES), min_size=1, max_size=20).map("".join))
def test_units_of_any_mixture_are_its_own_words_in_order(text):
    end = 0
    for unit in units_of(text):
        assert unit.start >= end and text.startswith(unit.text, unit.start)
        end = unit.start + len(unit.text)


def png(size=(8, 8), kind="png"):
    Image.new("RGB", size, "red").save(saved := io.BytesIO(), kind)
    return saved.getvalue()


def docx():
    def p(text, style="", run=""):
        style = f'<w:pPr><w:pStyle w:val="{style}"/></w:pPr>' if style else ""
        return f"<w:p>{style}<w:r>{run}<w:t>{text}</w:t></w:r></w:p>"

    def row(*cells):
        return "<w:tr>" + "".join(f"<w:tc>{p(cell)}</w:tc>" for cell in cells) + "</w:tr>"

    schemas = "http://schemas.openxmlformats.org"
    relations = f"{schemas}/officeDocument/2006/relationships"
    body = [
        p("Prices", "Heading1"),
        p("Call max_size(“a”). It rounds."),
        p("It crashes.", run="<w:rPr><w:strike/></w:rPr>"),
        f"<w:tbl>{row('Id', 'Rule')}{row('FR-1', 'No debt')}</w:tbl>",
        p("&gt;&gt;&gt; max_size(2 * 3)") + p("6"),
        '<w:p><w:r><w:pict><v:shape><v:imagedata r:id="i"/></v:shape></w:pict></w:r></w:p>',
    ]
    with zipfile.ZipFile(saved := io.BytesIO(), "w") as archive:
        archive.writestr(
            "word/document.xml",
            f'<w:document xmlns:w="{schemas}/wordprocessingml/2006/main" xmlns:r="{relations}" '
            f'xmlns:v="urn:schemas-microsoft-com:vml"><w:body>{"".join(body)}</w:body></w:document>',
        )
        archive.writestr(
            "word/_rels/document.xml.rels",
            f'<Relationships xmlns="{schemas}/package/2006/relationships">'
            f'<Relationship Id="i" Type="{relations}/image" Target="media/a.png"/></Relationships>',
        )
        archive.writestr("word/media/a.png", png())
    return saved.getvalue()


def pdf(*pages):
    """Each page is its lines: height, font, size and text."""
    fonts = "".join(
        f"/{n}<</Type/Font/Subtype/Type1/BaseFont/{n}>>" for n in ("Helvetica", "Courier")
    )
    kids = " ".join(f"{3 + 2 * n} 0 R" for n in range(len(pages)))
    objects = ["<</Type/Catalog/Pages 2 0 R>>", f"<</Type/Pages/Count {len(pages)}/Kids[{kids}]>>"]
    for lines in pages:
        drawn = "\n".join(
            f"BT /{f} {size} Tf 72 {y} Td ({text}) Tj ET" for y, f, size, text in lines
        )
        objects += [
            f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 595 842]/Resources<</Font<<{fonts}>>>>"
            f"/Contents {len(objects) + 2} 0 R>>",
            f"<</Length {len(drawn)}>>\nstream\n{drawn}\nendstream",
        ]
    body = "".join(f"{n} 0 obj\n{text}\nendobj\n" for n, text in enumerate(objects, 1))
    return f"%PDF-1.4\n{body}trailer\n<</Root 1 0 R>>\n%%EOF\n".encode()


def test_word(tmp_path):
    spec = read_spec(write(tmp_path, {"my spec.docx": docx()}) / "my spec.docx")
    assert spec.text.startswith("# Prices\n")
    assert asked(spec)[:3] == ['Call max_size("a").', "It rounds.", "| FR-1 | No debt |"]
    assert [(e.source, e.want) for e in spec.examples] == [("max_size(2 * 3)", "6")]
    assert spec.attachments == {"my_spec_docx/picture-1.png": png()}
    assert read_record(recorded(spec, tmp_path / "out")).text == spec.text


def test_pdf(tmp_path):
    def line(y, text, size=10, font="Helvetica"):
        return y, font, size, text

    first = [line(700, "Prices", 18), line(670, "It adds. A sum is"), line(40, "Page 1 of 2")]
    second = [line(700, "rounded down."), line(680, "- No debt"), line(40, "Page 2 of 2")]
    second += [line(650, ">>> add(1, 2)", font="Courier"), line(638, "3", font="Courier")]
    spec = read_spec(write(tmp_path, {"spec.pdf": pdf(first, second)}))
    assert spec.text.startswith("## Prices\n")
    assert asked(spec)[:-1] == ["It adds.", "A sum is\nrounded down.", "No debt"]
    assert [(e.source, e.want) for e in spec.examples] == [("add(1, 2)", "3")]


def test_a_scan_a_damaged_file_and_a_missing_extra(tmp_path, monkeypatch):
    write(tmp_path, {"scan.pdf": png(kind="pdf"), "cut.docx": docx()[:300], "a.docx": docx()})
    with pytest.raises(InvalidInput, match="no text in it, as a scan is"):
        read_spec(tmp_path / "scan.pdf")
    with pytest.raises(InvalidInput, match="damaged"):
        read_spec(tmp_path / "cut.docx")
    monkeypatch.setitem(sys.modules, "mammoth", None)
    with pytest.raises(InvalidInput, match="`documents` extra"):
        read_spec(tmp_path / "a.docx")


def test_a_web_page():
    page = b"<style>p {}</style><h1>Tea</h1><script>x()</script><ul><li>Green</li></ul>"
    assert read_document(page, "The page").text.split("\n\n") == ["# Tea", "- Green"]
