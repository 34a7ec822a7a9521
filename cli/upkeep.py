"""The commands that look after the set-up: doctor, clean and image build."""

from typing import Annotated, Literal

import typer

from greensand.cli.output import JsonOption, console, mark, print_json, show, styled, waiting

image = typer.Typer(help="Manage the sandbox's image.")


def doctor(
    ask: Annotated[
        bool, typer.Option("--ask", help="Also make one tiny call, with a tool, to each model.")
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """Check the engine, the image and the model settings.

    It says how to mend each. It changes nothing, and calls no model unless you give --ask.
    """
    from greensand.orchestrator.doctor import diagnose
    from greensand.orchestrator.stages.result import EXIT_CODES

    with waiting("Looking at the set-up"):
        diagnosis = diagnose(ask)
    screen = console(stderr=as_json)
    for finding in diagnosis.findings:
        sign = mark(finding.ok) if finding.ok or finding.stops else styled("!", "yellow")
        screen.print(sign, styled(f"{finding.name:<8} {finding.detail}"), soft_wrap=True)
        if finding.remedy:
            screen.print(styled(f"{'':<10} {finding.remedy}", "bold"), soft_wrap=True)
    if as_json:
        print_json(diagnosis)
    raise typer.Exit(EXIT_CODES[diagnosis.status])


def clean(
    packages: Annotated[
        bool, typer.Option("--packages", help="Also remove the cached layers of packages.")
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """Remove leftover containers and old images.

    Runs that are under way are spared.
    """
    from greensand.orchestrator.inputs.settings import load_settings
    from greensand.orchestrator.runtime.phrases import count
    from greensand.sandbox import maintenance

    cleaned = maintenance.clean(load_settings().sandbox, packages=packages)
    if as_json:
        print_json({"format": 1, **cleaned._asdict()})
        return
    show(f"Removed {count(cleaned.containers, 'container')} and {count(cleaned.images, 'image')}.")
    if cleaned.spared:
        show(f"Spared {count(cleaned.spared, 'container')} in use.")


@image.command()
def build(
    from_debian: Annotated[
        bool, typer.Option("--from-debian", help="Use Debian's packages, and no image registry.")
    ] = False,
    toolchain: Annotated[
        Literal["python", "node"], typer.Option(help="Whose image. Node's is built on first use.")
    ] = "python",
    as_json: JsonOption = False,
) -> None:
    """Build the sandbox's image, and print its tag.

    \b
    Example:
      greensand image build --from-debian
    """
    from greensand.orchestrator.inputs.settings import load_settings
    from greensand.sandbox.image import build_image

    settings = load_settings().sandbox
    with waiting("Building the image"):
        tag = build_image(settings, from_debian, toolchain)
    if as_json:
        print_json({"format": 1, "image": tag})
    else:
        show(tag)
