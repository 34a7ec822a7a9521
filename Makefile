# make demo                builds a small example with a live model
# make demo SPEC=mine.md   builds your own spec; ARGS="--review" adds options of `greensand build`
# make test                runs the tests; ARGS="-k report" adds options of pytest
# make test COVERAGE=1     also shows greensand's own coverage
# make quick               runs only the tests that need no Docker
# make lint                runs ruff, mypy and import-linter
# make setup               only installs greensand and its tools into .venv

SPEC ?= examples/demo.md
BIN := .venv/bin
SYNC = uv=$$(scripts/find-uv) && "$$uv" sync --quiet --frozen --inexact
# coverage.py would add minutes on Python 3.11. images/ runs in containers, unmeasured.
MEASURE = -m slipcover --source cli,evals,orchestrator,roles,sandbox,servers \
	--omit 'evals/starter/*' --skip-covered --missing-width 30

.PHONY: demo quick test lint setup
.NOTPARALLEL:

# Without cached bytecode, each process would compile litellm again.
unexport PYTHONDONTWRITEBYTECODE

demo:
	@echo "Installing greensand into .venv"
	@$(SYNC) --no-dev
	@scripts/start-engine
	@exec $(BIN)/python scripts/demo "$(SPEC)" $(ARGS)

quick: setup
	$(BIN)/pytest -n 2 -m "not docker" $(ARGS)

test: setup
	@scripts/start-engine
	$(BIN)/python $(if $(COVERAGE),$(MEASURE)) -m pytest -n 3 $(ARGS)

lint: setup
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

setup:
	@$(SYNC) $(if $(COVERAGE),--group coverage)
