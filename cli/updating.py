"""`greensand update`."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, BadParameter, Option

from greensand.cli import options
from greensand.cli.output import JsonOption


def update(
    project: Annotated[Path, Argument(metavar="DIR", help="A project that carries its record.")],
    specs: Annotated[
        list[Path] | None,
        Argument(metavar="SPEC...", help="Files, folders or -. By default, DIR/docs/spec.md."),
    ] = None,
    *,
    changes: Annotated[
        str | None, Option(metavar="TEXT", help="A change in words, in place of SPEC.")
    ] = None,
    kind: Annotated[
        Literal["auto", "whole", "change"],
        Option("--as", help="Whether SPEC is the whole spec, or only describes a change."),
    ] = "auto",
    out: Annotated[
        Path | None, Option("-o", "--out", metavar="DIR", help="Write here, and leave DIR alone.")
    ] = None,
    model: options.Model = None,
    api_base: options.ApiBase = None,
    settings_file: options.SettingsFile = None,
    review: Annotated[
        bool, Option("--review", help="Stop for your approval before any code is paid for.")
    ] = False,
    yes: options.Yes = False,
    git: options.Git = False,
    estimate: options.EstimateOnly = False,
    tactics: options.Tactics = None,
    language: options.Language = None,
    services: options.Services = None,
    env: options.Env = None,
    extras: options.Extras = None,
    system_packages: options.SystemPackages = None,
    python: options.Python = None,
    allow_package: options.AllowPackage = None,
    refuse_package: options.RefusePackage = None,
    max_tokens: options.MaxTokens = None,
    max_cost: options.MaxCost = None,
    max_time: options.MaxTime = None,
    max_rounds: options.MaxRounds = None,
    max_retries: options.MaxRetries = None,
    junit: options.Junit = None,
    cobertura: options.Cobertura = None,
    as_json: JsonOption = False,
) -> None:
    """Bring a project in line with its changed spec.

    DIR changes only on green. Until then the work is in DIR.update, for `resume`.

    \b
    Examples:
      greensand update out spec.md
      greensand update out --changes "A task can have a due date"
    """
    if specs and changes is not None:
        raise BadParameter("give either SPEC or --changes, and not both", param_hint="SPEC")

    from greensand import orchestrator
    from greensand.cli.closing import Closing
    from greensand.cli.review import asking
    from greensand.cli.watching import attend
    from greensand.orchestrator.inputs.settings import load_settings
    from greensand.orchestrator.inputs.spec import parse_spec, read_specs
    from greensand.orchestrator.stages.delivery.landing import attempt_beside

    attempt = out or attempt_beside(project)
    with Closing(attempt, as_json, junit, cobertura) as closing:
        settings = load_settings(
            settings_file,
            model=model,
            api_base=api_base,
            review=review or None,
            git=git or None,
            tactics=tactics,
            language=language,
            services=services or None,
            sandbox=options.sandbox(env, extras, system_packages, python),
            allow_packages=allow_package or None,
            refuse_packages=refuse_package or None,
            max_tokens=max_tokens,
            max_cost=max_cost,
            max_time=max_time,
            max_rounds=max_rounds,
            max_retries=max_retries,
        )
        settings = asking(settings, yes)
        spec = read_specs(specs) if specs else None
        if changes is not None:
            spec, kind = parse_spec(changes), "change"
        if estimate:
            closing.result = orchestrator.estimate(
                spec, settings, workflow="update", project=project, kind=kind
            )
            return
        closing.result = attend(
            attempt,
            lambda watch: orchestrator.update(project, spec, settings, watch, kind=kind, out=out),
        )
