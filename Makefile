# make paper [TESTBED=lab.yml] [PROFILE=quick|full] [STUDIES=handshakes] [FROM=RUNS] [SET='key=value ...'] [OUT=DIR]

PYTHON ?= python3
BIN := .conda/bin

# Packages from elsewhere must not shadow the pinned ones.
export PYTHONNOUSERSITE := 1
unexport PYTHONPATH PYTHONHOME

# Only the command line counts: a PROFILE or OUT in the environment is meant for something else.
given = $(filter command,$(origin $(1)))
quote = '$(subst ','\'',$(1))'
option = $(if $(and $(call given,$(1)),$(value $(1))),$(2)=$(call quote,$(value $(1))))

.PHONY: help runtime checks env lock core wheel paper lab test test-fast test-all rehearsal lint bench notebooks docs clean

help:
	@echo "make paper     measure, analyse and build paper/build/paper.pdf"
	@echo "make core      install a real 5G core, for the sidecar study"
	@echo "make lab       open the notebooks in JupyterLab"
	@echo "make test      run the checks and tests (test-all runs the slow ones, and those that need more installed)"
	@echo "make test-fast run the tests that start no sshd, agent or notebook, in a minute or two"
	@echo "make rehearsal follow docs/how-to/two-pis.md on two emulated Pis"
	@echo "make bench     measure pqlab's own speed"
	@echo "make notebooks store the analysis notebooks' outputs again, after a meant change"
	@echo "make docs      write the manual's pages on the interface again, from the docstrings"
	@echo "make env       install the checks and build the agent now, and not when first needed"
	@echo "make wheel     build a wheel for any controller into dist/"
	@echo "make lock      write the lock files again, after a change to an environment.yml"
	@echo "make clean     delete paper/build/; runs are kept"

# Neither of these compiles anything.
runtime checks:
	@$(PYTHON) scripts/bootstrap.py $@ $(foreach name,$(.VARIABLES),$(if $(call given,$(name)),$(call quote,$(name))))

env: checks
	@$(BIN)/python -m pqlab.toolchain.build

lock: runtime
	@$(BIN)/python scripts/write_locks.py

core: runtime
	@$(BIN)/python -m pqlab.toolchain.core

wheel: runtime
	@$(BIN)/python -m pqlab.toolchain.build --all
	@$(BIN)/python -m hatchling build -t wheel

paper: runtime
	@$(BIN)/pqlab paper $(call option,TESTBED,--testbed) $(call option,PROFILE,--profile) \
		$(call option,STUDIES,--studies) $(call option,FROM,--from) $(call option,SET,--set) $(call option,OUT,--out)

lab: runtime
	@PATH="$$PWD/$(BIN):$$PATH" $(BIN)/python -m jupyterlab notebooks/00-start.ipynb --ServerApp.root_dir=. \
		--LabApp.default_url=/lab/tree/notebooks/00-start.ipynb \
		$$([ "$$(id -u)" = 0 ] && echo --allow-root)

lint: env
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	$(BIN)/python -m pqlab.toolchain.cargo

# The tests run side by side, and OpenBLAS's threads spin while they wait for a core.
test test-fast test-all: export OPENBLAS_NUM_THREADS := 1

test: lint
	$(BIN)/pytest -n 3 --dist worksteal -m "not slow and not extra and not rehearsal"

test-fast: env
	$(BIN)/pytest -n 2 --dist loadfile -m "fast and not slow"

test-all: env
	$(BIN)/pytest -n 3 --dist worksteal -m "slow and not extra and not rehearsal"
	$(BIN)/pytest -n 2 --dist loadfile --no-loadscope-reorder -m extra

rehearsal: checks
	@$(BIN)/python -m pqlab.toolchain.build --all
	$(BIN)/pytest -m rehearsal tests/rehearsal

bench: env
	@$(BIN)/python -m benchmarks

notebooks: env
	@$(BIN)/python scripts/store_outputs.py
	@$(BIN)/python tests/support/saved_numbers.py

docs: checks
	@cd tests && ../$(BIN)/python -m support.reference_pages

clean:
	rm -rf paper/build
