PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

WHEELS ?= wheels
STAC ?= stac
STAC_STORE ?= stac.zarr
SAMPLE_STORE := storage/jaxdisc_storage/sample.zip

.PHONY: demo test test-quick lint docs gpu-check wheels stac-store sample-store

demo: $(VENV)/.installed
	$(BIN)/python -m jaxdisc.build_store --model facebook/bart-base --out demo.zarr
	$(BIN)/jaxdisc select demo.zarr
	@echo; echo 'One tree, from the ready parser that weighs all heads:'
	$(BIN)/jaxdisc parse demo.zarr --parser stac --structure tree --dialogue birthday
	@echo; echo 'With no labels, on any chat log or meeting: jaxdisc threads FILE'

test: $(VENV)/.installed-dev
	$(BIN)/python -m pytest

test-quick: $(VENV)/.installed-dev
	HF_HUB_OFFLINE=1 $(BIN)/python -m pytest -m 'not slow'

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# The options in docs/commands.md, from the commands' own help.
docs: $(VENV)/.installed
	$(BIN)/python docs/write_commands.py

# No network: what $(PYTHON) lacks comes from the folder $(WHEELS), which `make wheels` fills.
gpu-check:
	$(PYTHON) -m experiments.gpu_check --wheels '$(WHEELS)'

# For another machine: make wheels [CUDA=13] [FOR_PYTHON=3.12] [HAVE=its-pip-list.txt]
wheels:
	$(PYTHON) -m experiments.wheels '$(WHEELS)' $(if $(CUDA),--cuda $(CUDA)) \
		$(if $(FOR_PYTHON),--python-version $(FOR_PYTHON)) $(if $(HAVE),--have '$(HAVE)')

# All of STAC under BART-large, with its card and licence, ready to upload.
stac-store: $(VENV)/.installed
	$(BIN)/jaxdisc build $(STAC) --out $(STAC_STORE)
	$(BIN)/jaxdisc pack $(STAC_STORE) upload/stac/stac.zip --force --float16 --licence cc-by-nc-sa-4.0 \
		--credit 'The STAC corpus (Asher et al. 2016), in the split of Li et al. 2023'
	$(BIN)/jaxdisc verify upload/stac/stac.zip
	$(BIN)/jaxdisc info upload/stac/stac.zip > upload/stac/README.md
	printf '%s\n' > upload/stac/LICENSE \
		'This store holds the STAC corpus (Asher et al. 2016), with attention computed from it added.' \
		'Like the corpus, it is under the licence CC BY-NC-SA 4.0:' \
		'https://creativecommons.org/licenses/by-nc-sa/4.0/legalcode'

# The store that ships as `sample`. Make it again when the bundled sample changes.
sample-store: demo
	$(BIN)/jaxdisc pack demo.zarr $(SAMPLE_STORE) --force --licence mit

$(BIN)/python:
	$(PYTHON) -c 'import sys; sys.exit(None if sys.version_info >= (3, 11) else "jaxdisc needs Python 3.11 or later: make PYTHON=python3.11")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

$(VENV)/.installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	touch $@ $(VENV)/.installed
