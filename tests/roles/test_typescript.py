"""What the roles know of TypeScript, with its real parser in a real sandbox."""

import json

import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from greensand.roles.documents.plan import Design, Interface, Module, Requirement, Requirements
from greensand.roles.documents.spec import Spec
from greensand.roles.documents.tests import cited, cited_criteria, is_for_the_exam
from greensand.roles.languages.typescript import (
    design_rules,
    interfaces,
    layout,
    packages,
    paths,
    source_rules,
    syntax,
    test_files,
    test_rules,
)
from greensand.roles.languages.typescript.project_map import MAP
from greensand.roles.ports import Unusable
from greensand.roles.replies.code import parse_changes
from greensand.sandbox.results import Coverage, FileCoverage
from tests.support.typescript import BUGGY, DISCOUNT, GOOD, IMPORTS, PATH, TESTS, TOTAL
from tests.support.typescript import DESIGN as DESIGNED

pytestmark = pytest.mark.usefixtures("typescript_parser")
DESIGN, FILE = Design(**DESIGNED), "tests/a.test.ts"
WANTED = Requirements(title="", requirements=(Requirement(id="R1", quotes=(), text=""),))


def designed(*signatures, members=(), path=PATH, **fields):
    each = tuple(Interface(signature=s, members=members) for s in signatures)
    module = Module(path=path, interfaces=each, requirements=("R1",))
    return Design(name="prices", modules=(module,), **fields)


@pytest.mark.parametrize(
    "source",
    [
        "const a = <T,>(x: T) => <number>x;",
        "export const A = () => <p title='a'>it's {1}</p>;",
        "using a = open();\nconst b = {} satisfies C;\nclass D { accessor #e = /`/v }",
        "#!/usr/bin/env node\r\nawait go();",
        "\ufeffconst a = 1;\r\n",
    ],
)
def test_todays_syntax_parses(source):
    assert syntax.parses(source)


@pytest.mark.parametrize(
    "source, said",
    [
        ("const a = '😀';\nconst b = (;\n", r"a.ts, line 2: Expression expected: const b = \(;"),
        ("(" * 50_000, "a.ts, line 1: It cannot be parsed"),
    ],
    ids=["a mistake", "too deep"],
)
def test_what_does_not_parse_is_explained(source, said):
    with pytest.raises(Unusable, match=said):
        syntax.check(source, "a.ts")


def test_a_fence_inside_a_template_does_not_end_the_block():
    code = "export const help = `\n\\`\\`\\`\n`;\n/*\n```\nhelp\n```\n*/\nexport const b = 1;\n"
    assert parse_changes(f"a.ts\n```ts\n{code}```\n", {}, syntax) == {"a.ts": code}


def test_meaning_ignores_layout_alone():
    assert syntax.meaning(GOOD) == syntax.meaning("// Hm.\n" + GOOD.replace('"', "'"))
    assert syntax.meaning(GOOD) != syntax.meaning(BUGGY)
    assert syntax.meaning("f(-a)") != syntax.meaning("f(+a)")


@pytest.mark.parametrize(
    "name, criteria, requirements",
    [
        ("R2.1 rounds down", {"R2.1"}, ("R2",)),
        ("tests/r9.test.ts > sums > R2.1, R13.12: both", {"R2.1", "R13.12"}, ("R2", "R13")),
        ("R3 undo > R3.2 twice", {"R3.2"}, ("R3",)),
        ("R1.1 adds the cell R2 to R3.4", {"R1.1"}, ("R1",)),
        ("reads R2D2", set(), ()),
        ("test_r2c1_x", {"R2.1"}, ("R2",)),
    ],
)
def test_titles_cite_criteria(name, criteria, requirements):
    assert (cited_criteria(name), cited(name)) == (criteria, requirements)
    assert not is_for_the_exam(name) and is_for_the_exam("all > exam R1.1 R2.1 together")


SUITE = """\
import { beforeEach, describe, expect, it, test } from "vitest";
import { discount, total } from "../src/prices.ts";

const SHARED = [1, 2];
const SECRET = "😀 4711";

describe("all", () => {
  let sum = 0;
  beforeEach(() => {
    sum = 0;
  });

  it("R1 shown", () => expect(total(SHARED)).toBe(sum + 3));

  describe("inner", () => {
    // It is 4711.
    it("R2 hidden", () => {
      expect(discount(SHARED[0], 0)).not.toBe(SECRET);
    }); // 4711 again
  });
});

test.each([
  [1, 1],
  [2, 2],
  [808, 808],
  [909, 909],
] as const)("R1 one [%i]", (n, sum) => expect(total([n])).toBe(sum));

for (const n of [5, 6]) {
  test(`R1 loop [${n}]`, () => expect(total([n])).toBe(n));
}
[7].forEach((n) => test.concurrent(`R1 each [${n}]`, () => expect(total([n])).toBe(n)));
"""
NAMES = ["all > R1 shown", "all > inner > R2 hidden", "R1 one", "R1 loop", "R1 each"]
IDS = [f"{FILE} > {name}" for name in NAMES]


def test_hiding_leaves_no_trace_of_a_test_or_of_later_values():
    assert test_files.ids_in(SUITE, FILE) == IDS
    assert [test_files.has_spare_values(SUITE, test) for test in IDS] == [0, 0, 1, 0, 0]
    shown = test_files.hiding(SUITE, FILE, [IDS[1]], [IDS[2]])
    assert not any(word in shown for word in ("4711", "inner", "808", "909"))
    assert "const SHARED" in shown and "[2, 2]" in shown
    assert test_files.ids_in(shown, FILE) == [IDS[0], *IDS[2:]]


@seed(1)
@settings(max_examples=30, deadline=None, database=None)
@given(st.sets(st.sampled_from(IDS)), st.text("a😀\u2028é ", max_size=4), st.booleans())
def test_any_tests_can_be_cut_from_a_file(gone, noise, one_line):
    source = f"/* {noise} */ {SUITE}"
    source = source.replace("\n\ntest.each", " test.each") if one_line else source
    left = test_files.without(source, FILE, gone)
    assert syntax.parses(left)
    assert test_files.ids_in(left, FILE) == [test for test in IDS if test not in gone]
    assert ('describe("all"' in left) == (not gone >= set(IDS[:2]))


def test_a_retired_test_takes_its_imports_along():
    kept = test_files.retired({FILE: SUITE, "tests/help.ts": "export {};"}, [IDS[1]])
    assert "discount" not in kept[FILE] and "import { total } from" in kept[FILE]
    assert list(test_files.retired({FILE: SUITE, "tests/help.ts": ""}, IDS)) == ["tests/help.ts"]


def test_an_excerpt_holds_what_the_test_rests_on():
    shown = test_files.excerpt(SUITE, IDS[0])
    assert "const SHARED" in shown and "beforeEach(() =>" in shown and "SECRET" not in shown
    assert "[5, 6]" in test_files.excerpt(SUITE, IDS[3])


def test_a_renamed_copy_has_the_same_fingerprint():
    source = TESTS + "test('R2 again', () => { expect(discount(200, 10)).toBe(180) })"
    marks = list(test_files.fingerprints(source, FILE).values())
    assert marks[2] == marks[-1] and len(set(marks)) == len(marks) - 1


def test_a_model_may_name_a_test_by_its_ending():
    for name in (IDS[1], "R2 hidden", "inner > R2 hidden [3]"):
        assert [test for test in IDS if test_files.is_called(test, name)] == [IDS[1]]
    assert not test_files.is_called(IDS[1], "hidden")
    assert test_files.ids_from(f'"{IDS[0]}", {IDS[2]} b.test.ts') == [IDS[0], IDS[2], "b.test.ts"]


def test_vetting_mends_titles_and_imports():
    source = """import { total } from "../../src/prices.ts";
test.each([1])("R1 sums '%i' cents", (n) => expect(total([n])).toBe(n));
test.for([{ a: 1 }])("R2 $a", ({ a }) => expect(discount(a, 0)).toBe(a));
for (const n of [1]) test(`R2 keeps ${n}`, () => expect(discount(n, 0)).toBe(n));
test("R2 takes 10%s off", () => expect(discount(10, 10)).toBe(9));
"""
    mended = test_rules.vet(source, FILE, DESIGN, strict=True)
    names = map(test_files.name_of, test_files.ids_in(mended, FILE))
    assert list(names) == ["R1 sums", "R2", "R2 keeps", "R2 takes 10%s off"]
    assert "R1 sums ['%i' cents]" in mended
    assert syntax.import_lines(mended).count('from "../src/prices.ts"') == 2
    assert test_rules.vet(mended, FILE, DESIGN, strict=True) == mended


@pytest.mark.parametrize(
    "test, said",
    [
        *((f'test.{word}("R1 a", () => {{}})', word) for word in ("only", "skip", "fails")),
        ('test.todo("R1 a")', "todo"),
        ('xit("R1 a", () => {})', "xit"),
        ('describe.skipIf(true)("a", () => {})', "skipIf"),
        ('test.skip.each([1])("R1 a", () => {})', "skip"),
        ('test("R1 a", { retry: 9 }, () => {})', "retry"),
        ('test("R1 a", () => expect(total([])).toMatchSnapshot())', "toMatchSnapshot"),
        ('test("R1 a", () => expect(total([])).toMatchInlineSnapshot())', "InlineSnapshot"),
        ('describe.each([1])("%i", () => { test("R1 a", () => {}) })', "line 3"),
        ("test(name, () => {})", "must start with plain text"),
        (DISCOUNT, "define their own `discount`"),
    ],
)
def test_tests_that_could_pass_unearned_are_refused(test, said):
    with pytest.raises(Unusable, match=said):
        test_rules.vet(IMPORTS + test, FILE, DESIGN, strict=True)


def test_words_that_only_look_like_dodges_are_let_in():
    source = IMPORTS + 'test("R1 a", () => expect(q.skip(1).only).toMatchInlineSnapshot(`1`))'
    assert test_rules.vet(source, FILE, DESIGN, strict=True) == source


@pytest.mark.parametrize(
    "signature, name",
    [
        ("export async function go<T>(a: T): Promise<T>;", "go"),
        ("go(a: number): void", "go"),
        ("export default function go(): { a: 1 }", "go"),
        ("const go = (a: number): number => { ... }", "go"),
        ("class Store<T> extends Map<string, T> // a note", "Store"),
        ("interface Row { id: number }", "Row"),
        ("type Row", "Row"),
        ("LIMIT: number = 5", "LIMIT"),
    ],
)
def test_signatures_are_read_as_models_write_them(signature, name):
    design = designed(signature)
    assert interfaces.homes(design) == {name: "src.prices"}
    assert interfaces.missing(design.modules[0], test_rules.stubs(design, {})[PATH]) == []


@pytest.mark.parametrize("signature", ["def f(x: int) -> int", "", "function a(); function b()"])
def test_what_is_no_signature_is_refused(signature):
    with pytest.raises(Unusable, match="not one TypeScript declaration"):
        interfaces.check([Interface(signature=signature)])


@pytest.mark.parametrize(
    "source, ran, unbuilt",
    [
        ("class A { get(k: string) {\n return k; } }", (), []),
        ("class A { get = (k: string) => k }", (), []),
        ("export { A } from './a.ts';", (), []),
        ("abstract class A { abstract get(k: string): string }", (), []),
        ("class A { get(k: string) {\n throw Error('TODO') } }\nclass B extends A {}", (), []),
        ("class A { get(k: string) {\n return '' } }", (2,), []),
        ("class A { get(k: string) {\n return '' } }", (1,), ["A.get"]),
        ("class A { get(k: string) { throw Error('Not implemented') } }", (1,), ["A.get"]),
        ("class A { get(): string {} }", (1,), ["A.get"]),
        ("class A {}", (), ["A.get"]),
        ("class B {}", (), ["A"]),
    ],
)
def test_what_is_designed_must_be_built(source, ran, unbuilt):
    design = designed("class A", members=("get(k: string): string // A note.", "size: number"))
    coverage = Coverage(percent=0, files={PATH: FileCoverage(percent=0, executed=ran)})
    assert [name for _, name in interfaces.unbuilt(design, {PATH: source}, coverage)] == unbuilt


def test_a_design_is_put_in_normal_form_or_sent_back():
    commands = ({"name": "go", "target": "src/prices:main"},)
    design = designed(commands=commands).model_copy(update={"name": "@acme/My Prices"})
    extra = [Module(path=path) for path in ("package.json", "tsconfig.json", "index.html", FILE)]
    design = design.model_copy(update={"modules": (*design.modules, *extra)})
    design = design_rules.accept(design, WANTED, {})
    assert (design.name, design.paths) == ("@acme/my-prices", (PATH, "index.html"))
    assert (design.commands[0].target, design.services) == (PATH, ("browser",))
    with pytest.raises(Unusable, match="enum Colour"):
        design_rules.accept(designed("enum Colour { Red }"), WANTED, {})
    mine = {FILE: IMPORTS + 'import { fee } from "../src/fees.js";'}
    with pytest.raises(Unusable, match=r"use discount in src/prices.ts, src/fees.ts\."):
        design_rules.check_names(designed("function total()"), Spec(text=""), mine, {})


@pytest.mark.parametrize(
    "path",
    [
        *("vitest.config.mts", "vitest.workspace.json", "tsconfig.json", "src/tsconfig.json"),
        *(".oxlintrc.json", "jest.config.js", ".npmrc", "package-lock.json", "__mocks__/fs.ts"),
        *("node_modules/vitest/index.js", "tests/acceptance/help.ts", "tests/r1_to_r2.test.ts"),
    ],
)
def test_what_judges_engineers_is_off_limits(path):
    assert paths.off_limits(path)
    assert not any(map(paths.off_limits, ("package.json", "vite.config.ts", "src/r2.ts", FILE)))


@pytest.mark.parametrize(
    "line",
    [
        'import { expect } from "vitest";',
        'await import("@vitest/runner");',
        "process.env.VITEST;",
        'process.env["NODE_ENV"] !== "test";',
    ],
)
def test_source_may_not_notice_the_tests(line):
    with pytest.raises(Unusable, match="notice or affect"):
        source_rules.vet("scripts/a.ts", line, "", DESIGN, {})
    source_rules.vet(PATH, line + GOOD, line, DESIGN, {})


def test_an_existing_projects_test_scripts_stay():
    old = {"scripts": {"test": "npm run unit", "unit": "vitest run", "start": "node ."}}

    def vet(**changes):
        new = old | changes | {"scripts": old["scripts"] | changes.get("scripts", {})}
        source_rules.vet("package.json", json.dumps(new), json.dumps(old), DESIGN, {PATH: GOOD})

    vet(scripts={"start": "node a.js"}, dependencies={"zod": "^4"})
    for script in ("test", "unit", "preunit", "pretest"):
        with pytest.raises(Unusable, match="must stay"):
            vet(scripts={script: "true"})
    with pytest.raises(Unusable, match="must stay"):
        vet(overrides={"chai": "1"})
    with pytest.raises(Unusable, match="tests run by it"):
        source_rules.vet("vite.config.ts", "export default {}", "", DESIGN, {PATH: GOOD})


def test_losses():
    emptied = TOTAL + "export function discount(c: number) {\n  throw Error('todo');\n}"
    assert source_rules.losses(GOOD, TOTAL) == {"discount": "gone"}
    assert source_rules.losses(GOOD, emptied) == {"discount": "emptied"}
    assert source_rules.losses(GOOD, BUGGY) == {}


def test_packages_are_well_known_named_in_the_spec_or_allowed():
    asked = {"zod": "^4", "lefty-pad": "1", "chalk": "github:a/b", "ora": "npm:evil@1", "vite": "1"}
    source = """import "node:fs"; import "fs/promises"; import "./a.ts"; import "#b";
import "express/lib"; import "@acme/money/x"; import "nanostores"; import "made-up"; import "mine";
"""
    screened = packages.of_files(
        {PATH: source, "package.json": json.dumps({"dependencies": asked})},
        DESIGN,
        spec="Sums use `@acme/money`. State is kept with the nanostores library. It is made-up.",
        added=(),
        declared=(),
        allowed=["mine"],
        existing={},
        given=(),
    )
    wanted = {"zod@^4", "express", "@types/express", "@acme/money", "nanostores", "mine"}
    assert (set(screened.accepted), screened.unknown) == (wanted, ("lefty-pad",))
    assert len(screened.refused) == 4


def test_the_manifest_is_the_engineers_but_for_what_judges_them():
    theirs = {
        "version": "2.0.0",
        "scripts": {"test": "true", "pretest": "rm -r tests", "start": "node src/cli.ts"},
        "dependencies": {"zod": "^4", "lefty-pad": "1"},
        "devDependencies": {"vitest": "1"},
        "greensand": {"before": "rm -r tests"},
    }
    source = {PATH: GOOD, "package.json": json.dumps(theirs)}
    files = layout.packaging(DESIGN, Spec(text=""), source, ["zod@^4"], ["playwright"])
    made = json.loads(files["package.json"])
    assert (made["version"], made["dependencies"]) == ("2.0.0", {"zod": "^4"})
    assert made["scripts"]["test"] == "vitest run" and "start" in made["scripts"]
    assert "rm -r" not in files["package.json"] and made["devDependencies"]["vitest"] != "1"
    assert made["exports"]["."] == "./dist/prices.js"


def test_the_readmes_first_example_is_the_smoke_test():
    readme = "```sh\nnpm install -g prices\n```\n```console\n$ prices 1 2\n3\n```"
    assert layout.smoke(DESIGN, {"README.md": readme}) == ("bash", "-ec", "prices 1 2")
    assert layout.smoke(DESIGN, {})[-1] == 'import "prices"'


def test_a_map_shows_signatures_and_finds_them_again():
    files = {PATH: GOOD + "export class A {\n  get(k: string) {\n    return k;\n  }\n}\n", FILE: ""}
    shown = MAP.project_map(files, "percent", 2000)
    assert " export function total(prices: number[]): number\n" in shown and "reduce" not in shown
    assert MAP.excerpt(files, f"{PATH}#discount", 999)[1] == DISCOUNT.strip()
    assert "return k" in MAP.excerpt(files, f"{PATH}#A.get", 999)[1]


def test_any_version_becomes_the_one_that_was_locked():
    wanted = {"dependencies": {"zod": "*", "hono": "^4"}}
    lock = {"packages": {"": wanted, "node_modules/zod": {"version": "4.1.0"}}}
    files = {"package.json": json.dumps(wanted), "package-lock.json": json.dumps(lock)}
    manifest, lock = map(json.loads, layout.pinned(files).values())
    assert manifest == lock["packages"][""] == {"dependencies": {"zod": "^4.1.0", "hono": "^4"}}


def test_qa_is_told_of_a_projects_other_runner_and_gets_it_without_the_source():
    def project(script):
        manifest = json.dumps({"scripts": {"test": "npm run unit", "unit": script}})
        return {"package.json": manifest, "jest.config.js": "", PATH: GOOD, FILE: "import 'a'"}

    assert list(layout.test_setup(project("jest --ci"))) == ["package.json", "jest.config.js"]
    runner, imports = design_rules.accept(designed(), WANTED, project("jest --ci")).contract
    assert "for Jest" in runner and "`import 'a'`" in imports
    assert layout.test_setup(project("vitest run")) == {}
    assert design_rules.accept(designed(), WANTED, project("vitest run")).contract == ()
