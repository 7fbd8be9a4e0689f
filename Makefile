PYTHON ?= python3
CORES ?= 2
# Further arguments to `uv sync`, such as --extra slurm.
SYNC ?=
# The configs whose results are stored.
REFERENCE ?= fernando2012 elfiky2012 sparse_codes location beyond probe few_images pointing
# Two of them are stored in part, which saves an hour.
PART_elfiky2012 = datasets=sports8,scene15,butterflies,voc2007,voc2009
PART_beyond = 'per_dataset={voc2007: {only: [fast, accurate]}, voc2009: {only: [fast, accurate]}}'

.NOTPARALLEL:
.PHONY: demo test lint benchmark reference install

demo: install
	.venv/bin/snakemake --cores $(CORES)

test: install
	.venv/bin/pytest --numprocesses $(CORES) --dist loadfile

lint: SYNC += --group lint
lint: install
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/snakefmt --check Snakefile workflow
	.venv/bin/lint-imports --no-cache
	.venv/bin/mypy

benchmark: SYNC += --group peers
benchmark: install
	.venv/bin/python -m benchmarks

reference: $(REFERENCE:%=run-%)
	.venv/bin/python docs/store_reference.py $(REFERENCE)

# Stop it at any time: it goes on from the cache. Without its run.json, a run records this commit.
run-%: install
	rm -f results/$*/run.json
	.venv/bin/snakemake --cores $(CORES) --configfile config/$*.yaml \
	  --config data="$(CUEFUSE_DATA)" $(PART_$*)

install: .venv/bin/uv
	.venv/bin/uv sync --quiet --frozen --inexact $(SYNC)
	@# Where Python is told to write no bytecode, each job would compile the package anew.
	@.venv/bin/python -m compileall -q src

.venv/bin/uv:
	$(PYTHON) -m venv .venv
	.venv/bin/pip install --quiet uv
