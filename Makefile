PYTHON ?= python3
CORES ?= 2
# Further arguments to `uv sync`, such as --extra slurm.
SYNC ?=
# The configs whose results are stored.
REFERENCE ?= fernando2012 elfiky2012 sparse_codes location beyond probe few_images pointing
# The run that `reproduce` makes, and further KEY=VALUE settings for it.
PAPER ?= fernando2012
CONFIG ?= datasets=soccer

.NOTPARALLEL:
.PHONY: demo test lint benchmark reference reproduce install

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

# Stop it at any time: it goes on from the cache. Without their keys, the tables and figures are
# made again by this commit, which the run then records.
run-%: install
	rm -rf results/$*/run.json results/_cache/_runs/$*/keys
	.venv/bin/snakemake --cores $(CORES) --configfile config/$*.yaml \
	  --config data="$(CUEFUSE_DATA)"

reproduce: install
	.venv/bin/cuefuse run --cores $(CORES) --configfile $(PAPER) \
	  --config data="$(CUEFUSE_DATA)" $(CONFIG)
	.venv/bin/cuefuse compare results/reference/$(PAPER) results/$(PAPER)

install: .venv/bin/uv
	.venv/bin/uv sync --quiet --frozen --inexact $(SYNC)
	@# Where Python is told to write no bytecode, each job would compile the package anew.
	@.venv/bin/python -m compileall -q src

.venv/bin/uv:
	$(PYTHON) -m venv .venv
	.venv/bin/pip install --quiet uv
