PYTHON ?= python3
VENV ?= .venv
ENDS ?= build
export PATH := $(abspath $(VENV))/bin:$(PATH)

.PHONY: demo test test-oldest test-newest test-napari export docs tutorials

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

# Both ends of what settings.ini allows, each in an environment of its own under ENDS. These need uv.
test-oldest:
	uv venv --clear --python 3.11 $(ENDS)/oldest
	sed -nE '/^dev_/q; s/^ +([a-z][^ >[]*)[^ ]*>=([0-9.]+).*/\1==\2/p' settings.ini > $(ENDS)/oldest/floors.txt
	uv pip install --python $(ENDS)/oldest --constraints $(ENDS)/oldest/floors.txt --editable ".[scvae,cluster,test]"
	.ci/test_in $(ENDS)/oldest

test-newest:
	uv venv --clear --python 3.13 $(ENDS)/newest
	uv pip install --python $(ENDS)/newest --editable ".[scvae,cluster,test]" "pandas>=3"
	.ci/test_in $(ENDS)/newest

# The plugin in real napari, in an environment of its own. With no display, run it under `xvfb-run -a`.
test-napari:
	$(PYTHON) -m venv $(ENDS)/napari
	$(ENDS)/napari/bin/python -m pip install --quiet --editable ".[napari,test]"
	$(ENDS)/napari/bin/python -m pytest -q --require-display tests/napari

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
