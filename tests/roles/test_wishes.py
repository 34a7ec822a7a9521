"""Which language a spec asks for. The sentences are model-written."""

import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from greensand.roles.languages.wishes import wished_for

SPECS = {
    "TypeScript": [
        "A TypeScript package that slugs titles.",
        "# slugs\n\nA small **TypeScript** library.",
        "Write a command-line tool in TypeScript that counts words.",
        "Build a to-do list with tags and due dates in TypeScript.",
        "Language: TypeScript 5",
        "| Language | TypeScript |",
        "- Use TypeScript, with Vitest.",
        "A Node.js HTTP service for short links.",
        "A TypeScript/Node CLI that converts CSV.",
        "`tally` is a command-line tool, written in strict\nTypeScript, that counts.",
        "It counts the lines of files. It must be written in TypeScript.",
        "A linter for Python files, written in TypeScript.",
        "A TypeScript port of the Python library `humanize`.",
        "A kanban board, as a single-page app built with Vite and TypeScript.",
        "```ts\nslug('A b') // 'a-b'\n```\nGet it with `npm install slugs`.",
        "I would like to have a TypeScript library for dates.",
    ],
    "Python": [
        "A Python app with a page. The page's script is plain JavaScript.",
        "A Python web app with a TypeScript front end.",
        "A Python tool that parses Go files.",
        "It lints programs written in Go. Write it in Python.",
        "Port the Rust crate `slug` to Python.",
        "Rewrite our Java service in Python 3.12.",
    ],
    "Go": [
        "A Go CLI that counts words.",
        "Write a key-value store in Go.",
        "A Golang library for dates.",
        "Write a Go program that parses Python files.",
        "Run `go test ./...`. It has a go.mod, and starts in main.go.",
    ],
    "Rust": ["# grep\nA Rust crate for globs.", "The tool must be implemented in Rust."],
    "Java": ["Implementation language: Java 21.", "A REST API in Java, with Spring."],
    "C++": ["A header-only C++ library for matrices."],
    "C#": ["Create a C# console application."],
    "JavaScript": ["A JavaScript library for dates."],
    "": [
        "A parser of Go files.",
        "A Go source parser.",
        "A Go module proxy.",
        "A Rust project scaffolder.",
        "A tool that counts the functions of a Java program.",
        "A program that plays Go.",
        "A Go game engine.",
        "Build a scorer for positions in Go.",
        "Go through each line. Use C as the third column.",
        "Write a tool that finds unused imports in Java files.",
        "It generates TypeScript types from a schema.",
        "It behaves like the Ruby gem `slug`.",
        "It talks to an existing Java service.",
        "Our Node.js server posts events to it.",
        "The page is written in plain JavaScript, with no build step.",
        "A notes app. The client is written in JavaScript. Use Flask.",
        "An interpreter for programs written in Lua.",
        "Input:\n```\nA Go CLI that counts words.\n```",
        "It reads `tsconfig.json` and TypeScript files.\n\n>>> paths('tsconfig.json')\n[]",
        "A function in C is a block with a name.\n\n>>> names('int f() {}')\n['f']",
        "Each Node class has a value.",
        "A Node class holds a value and two children.",
    ],
}


@pytest.mark.parametrize(
    "language, spec", [(k, spec) for k, each in SPECS.items() for spec in each]
)
def test_what_a_spec_asks_for(language, spec):
    assert wished_for(spec)[0] == language


@seed(1)
@settings(max_examples=100, deadline=None, database=None)
@given(st.text("abc .*#\n`|-:,()", max_size=200))
def test_text_that_names_no_language_asks_for_none_and_hides_no_wish(text):
    assert wished_for(text) == ("", "")
    assert wished_for(f"A Go CLI that counts.\n\n{text}") == ("Go", "A Go CLI that counts.")
