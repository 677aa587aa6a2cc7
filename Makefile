PYTHON ?= python$(shell cat .python-version)
VENV ?= .venv
BIN := $(VENV)/bin
# The folder that `make bench` and `make paper` measure.
AUDIO ?= sample_audio
SYSTEMS ?= linux-x86_64 linux-aarch64 darwin-x86_64 darwin-arm64 win32-amd64

.PHONY: demo kernels test lint bench speed paper train fuzz wheels

$(VENV)/.ready: pyproject.toml .python-version
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@

$(VENV)/.%-ready: $(VENV)/.ready
	$(BIN)/pip install --quiet --editable '.[$*]'
	touch $@

demo: $(VENV)/.ready
	mkdir -p build
	$(BIN)/rssmp encode --force sample_audio/guitar.flac build/guitar.rss
	$(BIN)/rssmp decode --force build/guitar.rss build/guitar.wav
	$(BIN)/rssmp compare sample_audio/guitar.flac build/guitar.rss

kernels: $(VENV)/.ready
	$(BIN)/python -m scripts.compiler
	$(BIN)/python -m compileall -q rssmp_codec

test: kernels
	$(BIN)/python -m scripts.compiler decoder dictionary paper syntax --levels checked
	$(BIN)/pytest --quiet --numprocesses auto --maxprocesses 4

node_modules/.ready: package.json
	npm install --silent --no-package-lock
	touch $@

lint: $(VENV)/.ready node_modules/.ready
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	for system in linux darwin win32; do $(BIN)/mypy --platform $$system || exit; done
	node_modules/.bin/biome check --error-on-warnings

bench: $(VENV)/.bench-ready
	$(BIN)/python -m scripts.bench '$(AUDIO)' $(ARGS)

speed: $(VENV)/.ready
	$(BIN)/python -m scripts.speed '$(AUDIO)' $(ARGS)

paper: $(VENV)/.ready
	$(BIN)/python -m scripts.paper '$(AUDIO)' $(ARGS)

train: $(VENV)/.train-ready
	$(BIN)/python -m scripts.training $(ARGS)

fuzz: $(VENV)/.ready
	$(BIN)/python scripts/fuzz.py --minutes 30 $(ARGS)

# Each system's wheel is made here, whatever this machine is.
wheels: $(VENV)/.ready
	for system in $(SYSTEMS); do \
	  RSSMP_SYSTEM=$$system $(BIN)/pip wheel --quiet --no-deps --wheel-dir dist . || exit; \
	done
