#!/bin/sh
# The compiler of Vitest's type tests, which would keep its notes in Vitest's read-only folder.
exec "$GREENSAND_CHECKER" "$@" --incremental --tsBuildInfoFile "/tmp/.greensand/types-$$"
