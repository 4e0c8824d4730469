PYTHON ?= python$(shell cat .python-version)
VENV ?= .venv
export PATH := $(abspath $(VENV))/bin:$(PATH)

.PHONY: demo test test-napari export docs tutorials

demo: $(VENV)/.installed
	step demo --out out

test: $(VENV)/.developing
	python .ci/check_exports.py
	ruff check .
	ruff format --check tests benchmarks .ci setup.py
	mypy
	STEP_HOME=$(CURDIR)/build/home STEP_SCALE=test MPLBACKEND=Agg OMP_NUM_THREADS=1 nbdev-test --n-workers 2
	OMP_NUM_THREADS=1 pytest -q -n 2
	.ci/check_wheel

# The plugin in real napari, in an environment of its own. With no display, run it under `xvfb-run -a`.
test-napari:
	$(PYTHON) -m venv build/napari
	build/napari/bin/python -m pip install --quiet --editable ".[napari,test]"
	build/napari/bin/python -m pytest -q --require-display tests/napari

export: $(VENV)/.developing
	nbdev-export
	python .ci/check_exports.py --write-readme

docs: $(VENV)/.developing
	.ci/build_docs

tutorials: $(VENV)/.developing
	python .ci/store_outputs.py nbs/tutorials/*.ipynb

$(VENV)/bin/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: settings.ini pyproject.toml | $(VENV)/bin/python
	$(VENV)/bin/python -m pip install --quiet --editable .
	touch $@

$(VENV)/.developing: settings.ini pyproject.toml | $(VENV)/bin/python
	$(VENV)/bin/python -m pip install --quiet --editable ".[scvae,cluster,dev]"
	touch $@ $(VENV)/.installed
