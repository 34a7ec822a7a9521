"""What a project asks for in its own manifest, and how much of that it gets."""

from pydantic import ValidationError

from greensand.sandbox.errors import ProjectError
from greensand.sandbox.options import CheckOptions, ProjectWishes
from greensand.sandbox.settings import SandboxSettings


def apply(
    table: object, where: str, settings: SandboxSettings, options: CheckOptions
) -> tuple[CheckOptions, tuple[str, ...]]:
    """The options over the settings over the project's wishes, and a warning if one is denied."""
    own = _read(table, where)
    allowed = tuple(dict.fromkeys([*settings.system_packages, *options.system_packages]))
    merged = {
        "env": own.env | settings.env | options.env,
        "extras": tuple(dict.fromkeys([*own.extras, *settings.extras, *options.extras])),
        "services": tuple(dict.fromkeys([*own.services, *options.services])),
        "before": options.before or settings.before or own.before,
        "python": options.python or (None if settings.chooses_python else own.python),
        "system_packages": allowed,
    }
    consent = " ".join(f"--system-package {n}" for n in own.system_packages if n not in allowed)
    denied = f"The project asks for system packages. To allow them, give {consent}."
    return options.model_copy(update=merged), (denied,) if consent else ()


def _read(table: object, where: str) -> ProjectWishes:
    if not isinstance(table, dict):
        raise ProjectError(f"{where} must be a table.")
    try:
        return ProjectWishes.model_validate({k.replace("-", "_"): v for k, v in table.items()})
    except ValidationError as error:
        problem = error.errors()[0]
        key, known = problem["loc"][0], ", ".join(ProjectWishes.model_fields).replace("_", "-")
        unknown = problem["type"] == "extra_forbidden"
        said = f"A project can set only {known}" if unknown else problem["msg"]
        raise ProjectError(
            f"Bad {key!r} under {where}. {said.removeprefix('Value error, ')}."
        ) from None
