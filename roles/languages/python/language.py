"""Python as a `Language`."""

from contextlib import AbstractAsyncContextManager, nullcontext

from greensand.roles.languages import base
from greensand.roles.languages.python import (
    design_rules,
    examples,
    interfaces,
    layout,
    packages,
    paths,
    project_map,
    source_rules,
    syntax,
    test_files,
    test_rules,
)
from greensand.sandbox.settings import SandboxSettings


class Python:
    name = "Python"
    prompts = "python/prompts"
    toolchain = "python"
    has_lock = False
    has_small_steps = True
    syntax: base.Syntax = syntax
    paths: base.Paths = paths
    interfaces: base.Interfaces = interfaces
    design_rules: base.DesignRules = design_rules
    source_rules: base.SourceRules = source_rules
    test_files: base.TestFiles = test_files
    test_rules: base.TestRules = test_rules
    examples: base.Examples = examples
    packages: base.Packages = packages
    layout: base.Layout = layout
    project_map: base.ProjectMap = project_map.MAP

    def parsing(self, sandbox: SandboxSettings) -> AbstractAsyncContextManager[None]:
        return nullcontext()
