"""`python -m greensand_runner.node MODE` serves one job."""

import sys

from ..supervisor import process
from ..supervisor.project import ProjectCopy
from ..supervisor.serve import serve
from .check import check
from .project import NodeCopy

if __name__ == "__main__":
    process.become_init()
    if sys.argv[1:] == ["install"]:
        from . import installing

        serve(ProjectCopy, installing.do)
    serve(NodeCopy, check)
