"""Where a spec may name a package, and so vouch for it."""

import re

from greensand.roles.spec_units import units_of

_ABOUT_PACKAGES = re.compile(
    r"(?i)\b(packages?|librar|depend|install|us(e|es|ing)\b|buil[dt] (on|with)|pypi|npm|framework)"
)


def about_packages(spec: str) -> str:
    """Any word could be some package's name, so only those count that stand where one would."""
    units = (unit.text for unit in units_of(spec))
    return " ".join([*re.findall(r"`[^`]+`", spec), *filter(_ABOUT_PACKAGES.search, units)])
