"""The commands that end in a verdict: build, verify, resume, replay and check."""

from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Option

from greensand.cli import options
from greensand.cli.output import JsonOption


def build(
    specs: Annotated[
        list[Path] | None, Argument(metavar="SPEC...", help="Files, folders, or - for stdin.")
    ] = None,
    *,
    out: options.OutUnlessEstimated = None,
    idea: Annotated[str | None, Option(metavar="TEXT", help="One line in place of SPEC.")] = None,
    model: options.Model = None,
    api_base: options.ApiBase = None,
    settings_file: options.SettingsFile = None,
    tests: Annotated[
        Path | None, Option(metavar="PATH", help="Your own tests, which no role can change.")
    ] = None,
    from_project: Annotated[
        Path | None, Option("--from", metavar="PROJECT", help="Change a copy of this project.")
    ] = None,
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
    """Turn a spec into a tested project.

    \b
    Examples:
      greensand build spec.md -o out --max-cost 2 --review
      greensand build --idea "a Roman numeral converter" -o roman
      greensand build change.md --from my-project -o changed
    """
    if bool(specs) == (idea is not None):
        raise BadParameter("give either SPEC or --idea, and not both", param_hint="SPEC")
    out = options.folder(out, estimate)

    from greensand import orchestrator
    from greensand.cli.closing import Closing
    from greensand.cli.review import asking
    from greensand.cli.watching import attend
    from greensand.orchestrator.inputs.settings import load_settings
    from greensand.orchestrator.inputs.spec import parse_spec, read_specs

    with Closing(out, as_json, junit, cobertura) as closing:
        settings = load_settings(
            settings_file,
            model=model,
            api_base=api_base,
            tests=tests,
            from_project=from_project,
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
        # Read here, where Ctrl-C can still end a wait on stdin.
        text = read_specs(specs) if specs else parse_spec(idea or "")
        closing.result = (
            orchestrator.estimate(text, settings)
            if estimate
            else attend(out, lambda watch: orchestrator.build(text, out, settings, watch))
        )


def verify(
    specs: Annotated[
        list[Path], Argument(metavar="SPEC...", help="Files, folders, or - for stdin.")
    ],
    *,
    project: Annotated[Path, Option(metavar="DIR", help="The code. It is never written to.")],
    out: options.OutUnlessEstimated = None,
    fix: Annotated[bool, Option("--fix", help="Hand the failures to the engineers.")] = False,
    base: Annotated[
        Path | None, Option(metavar="DIR", help="Take the record and its tests from this copy.")
    ] = None,
    git: options.Git = False,
    estimate: options.EstimateOnly = False,
    model: options.Model = None,
    api_base: options.ApiBase = None,
    settings_file: options.SettingsFile = None,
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
    """Find out whether a project meets a spec, whoever wrote it.

    The tests come as OUT/change.patch. A project that carries them needs no model.

    \b
    Examples:
      greensand verify spec.md --project my-project -o verdict
      greensand verify spec.md --project my-project -o fixed --fix
    """
    out = options.folder(out, estimate)

    from greensand import orchestrator
    from greensand.cli.closing import Closing
    from greensand.cli.watching import attend
    from greensand.orchestrator.inputs.settings import load_settings
    from greensand.orchestrator.inputs.spec import read_specs

    with Closing(out, as_json, junit, cobertura) as closing:
        settings = load_settings(
            settings_file,
            model=model,
            api_base=api_base,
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
        spec = read_specs(specs)
        if estimate:
            closing.result = orchestrator.estimate(
                spec,
                settings,
                workflow="verify_and_fix" if fix else "verify",
                project=base or project,
            )
            return
        closing.result = attend(
            out,
            lambda watch: orchestrator.verify(
                spec, project, out, settings, watch, fix=fix, base=base
            ),
        )


def resume(
    out: options.RunFolder,
    approve: Annotated[
        bool, Option("--approve", help="Accept the plan, with your edits to DIR/docs.")
    ] = False,
    changes: Annotated[
        str, Option(metavar="TEXT", show_default=False, help="Ask for changes to the plan.")
    ] = "",
    answer: Annotated[
        list[str] | None, Option(metavar="N=TEXT", help="Answer question N. Repeatable.")
    ] = None,
    yes: options.Yes = False,
    no_git: Annotated[bool, Option("--no-git", help="Make no commit after all.")] = False,
    model: options.Model = None,
    api_base: options.ApiBase = None,
    max_tokens: options.MaxTokens = None,
    max_cost: options.MaxCost = None,
    max_time: options.MaxTime = None,
    max_rounds: options.MaxRounds = None,
    max_retries: options.MaxRetries = None,
    junit: options.Junit = None,
    cobertura: options.Cobertura = None,
    as_json: JsonOption = False,
    allow_package: options.AllowPackage = None,
    refuse_package: options.RefusePackage = None,
) -> None:
    """Go on with a run that stopped.

    No finished call is paid for again. Each --max-* is a new total for the run.

    \b
    Examples:
      greensand resume out --max-cost 5
      greensand resume out --changes "Keep the tasks in SQLite"
      greensand resume out --approve
    """
    from greensand import orchestrator
    from greensand.cli.closing import Closing
    from greensand.cli.review import is_attended
    from greensand.cli.watching import attend

    with Closing(out, as_json, junit, cobertura) as closing:
        if answer:
            orchestrator.answer(out, options.answers(answer))
        closing.result = attend(
            out,
            lambda watch: orchestrator.resume(
                out,
                approve=approve,
                changes=changes,
                on_event=watch,
                git=False if no_git else None,
                ask=None if is_attended() and not yes else False,
                allow_packages=allow_package or None,
                refuse_packages=refuse_package or None,
                model=model,
                api_base=api_base,
                max_tokens=max_tokens,
                max_cost=max_cost,
                max_time=max_time,
                max_rounds=max_rounds,
                max_retries=max_retries,
            ),
        )


def replay(
    run: Annotated[Path, Argument(metavar="RUN", help="The folder of a recorded run.")],
    out: options.Out,
    junit: options.Junit = None,
    cobertura: options.Cobertura = None,
    as_json: JsonOption = False,
) -> None:
    """Rebuild a run from its recorded replies.

    The checks run again in a real sandbox. It needs no model and no key.

    \b
    Example:
      greensand replay examples/todo -o out
    """
    from greensand import orchestrator
    from greensand.cli.closing import Closing
    from greensand.cli.watching import watched

    with Closing(out, as_json, junit, cobertura) as closing:
        closing.result = watched(out, lambda watch: orchestrator.replay(run, out, watch))


def check(
    project: Annotated[Path, Argument(metavar="DIR", help="Any Python or Node project.")],
    timeout: Annotated[
        str | None, Option(metavar="SECONDS", help="Time for one run of the tests: 120.")
    ] = None,
    min_coverage: Annotated[
        float | None, Option(metavar="PERCENT", help="Fail below this coverage.")
    ] = None,
    mutants: Annotated[
        int, Option(metavar="N", min=0, help="Plant up to N faults, and list those not caught.")
    ] = 0,
    services: options.Services = None,
    env: options.Env = None,
    extras: options.Extras = None,
    system_packages: options.SystemPackages = None,
    python: options.Python = None,
    junit: options.Junit = None,
    cobertura: options.Cobertura = None,
    as_json: JsonOption = False,
) -> None:
    """Run a project's tests, lint and coverage in a sandbox.

    It needs no model, and writes nothing to DIR.

    \b
    Examples:
      greensand check .
      greensand check my-project --min-coverage 90 --mutants 50
    """
    from greensand import orchestrator
    from greensand.cli import signals
    from greensand.cli.closing import Closing
    from greensand.cli.output import waiting
    from greensand.orchestrator.inputs.settings import load_settings

    with Closing(project, as_json, junit, cobertura, is_run=False) as closing:
        settings = load_settings(
            check_timeout=timeout,
            gates={"coverage": min_coverage},
            services=services,
            sandbox=options.sandbox(env, extras, system_packages, python),
        )
        with waiting(f"Checking {project} in a sandbox"):
            closing.result = signals.run(orchestrator.check(project, settings, mutants=mutants))
