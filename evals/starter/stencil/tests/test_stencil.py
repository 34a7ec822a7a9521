from types import SimpleNamespace

import pytest
from stencil.errors import TemplateError
from stencil.lookup import lookup
from stencil.render import render

CONTEXT = {"users": [SimpleNamespace(name="Ann", _key=1)]}


def test_lookup():
    assert lookup(CONTEXT, "users.0.name") == "Ann"


@pytest.mark.parametrize("path", ["nobody", "users.1", "users.0.age", "users.0._key", "items"])
def test_missing(path):
    with pytest.raises(TemplateError):
        lookup(CONTEXT, path)


def test_values():
    assert render(" {{a}}\n{{ a|raw }} ", {"a": '<"'}) == ' &lt;&quot;\n<" '
    assert render("{{ a }}", {"a": "{{ b }}", "b": 1}) == "{{ b }}"


def test_branches():
    template = "{%if a%}{{ gone }}{% else %}{% if b %}B{% end %}!{% end %}"
    assert render(template, {"a": [], "b": 1}) == "B!"


def test_loops_nest_and_restore_names():
    context = {"x": "out", "rows": [[1, 2], [], [3]]}
    template = "{% for x in rows %}[{% for x in x %}{{ x }}{% end %}]{% end %}{{ x }}"
    assert render(template, context) == "[12][][3]out"
    assert context == {"x": "out", "rows": [[1, 2], [], [3]]}


@pytest.mark.parametrize(
    "template", ["{% if a %}x", "{% end %}", "{% else %}", "{% if a %}{% spin %}{% end %}"]
)
def test_bad_templates(template):
    with pytest.raises(TemplateError):
        render(template, {"a": False})
