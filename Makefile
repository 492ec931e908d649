PYTHON ?= python3
BIN := .venv/bin
SOURCE := kernels firmware_bridge edge training tools
COMPILED := setup.py pyproject.toml $(shell find kernels firmware_bridge -name '*.p[xy][xdi]' -o -name '*.h')

.PHONY: setup demo test lint bench bench-commands bench-training bench-arm record-arm-counts kit evidence fuzz test-arm test-windows test-install test-lowest test-systemd machine model clean

setup: .venv/dev .venv/built  ## .venv, with everything

demo: .venv/built  ## needs only the base install
	$(BIN)/skerry demo

test: setup
	$(BIN)/pytest -q -n 3 --dist worksteal

# mypy cannot follow setuptools' package-dir, so it gets a folder of links.
lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	PATH="$(CURDIR)/$(BIN):$$PATH" cython-lint $(filter %.pyx %.pxd,$(COMPILED))
	mkdir -p build/typed/skerry
	for folder in $(SOURCE); do ln -sfn ../../../$$folder build/typed/skerry/$$folder; done
	cd build/typed && ../../$(BIN)/mypy --config-file ../../pyproject.toml -p skerry

bench: setup  ## each kernel beside its peers
	$(BIN)/pytest -q tests/benchmarks/test_*_speed.py --benchmark-min-time=0.0003 --benchmark-max-time=0.25 --benchmark-quiet

bench-commands: setup  ## the service and the other commands, whole, against their budgets
	$(BIN)/pytest -q -s --tb=line tests/benchmarks/test_whole_*.py -k 'not test_training'

bench-training: setup  ## the same for the commands that train
	$(BIN)/pytest -q -s --tb=line tests/benchmarks/test_whole_commands.py -k test_training

bench-arm: setup  ## cycles on two ARM cores, by simulation; after test-arm, and needs Debian's llvm-19
	PYTHONPATH=tests/support $(BIN)/python tests/benchmarks/arm_cycles.py

kit: setup  ## one archive that installs on an ARM box; needs Debian
	PYTHON=$(CURDIR)/$(BIN)/python tools/kit/build

evidence: kit machine  ## the long trials: slow lines, 200 kills, the soak, a real systemd, all tests on the oldest libraries
	$(BIN)/pytest -q -s tests/evidence/test_*.py
	PYTHON=$(CURDIR)/$(BIN)/python .ci/lowest tests

test-systemd: kit machine  ## one of those trials: the kit on a whole emulated box
	$(BIN)/pytest -q -s tests/evidence/test_systemd.py

machine: setup  ## that box's Debian; needs root
	PYTHON=$(CURDIR)/$(BIN)/python tests/evidence/machine.sh

fuzz: setup  ## coverage-guided, under AddressSanitizer; needs clang
	PYTHON=$(CURDIR)/$(BIN)/python tests/evidence/fuzz.sh

test-arm: kit  ## the tests and the kit, under qemu
	PYTHON=$(CURDIR)/$(BIN)/python .ci/arm

record-arm-counts: kit  ## the counts of instructions that test-arm holds the hot paths to
	PYTHON=$(CURDIR)/$(BIN)/python .ci/arm --record

test-windows: setup  ## the commands for laptops, under Wine; .ci/windows says what it needs
	PYTHON=$(CURDIR)/$(BIN)/python .ci/windows

test-install: setup  ## a wheel and a git URL, each into an empty environment
	PYTHON=$(CURDIR)/$(BIN)/python .ci/install

test-lowest: setup  ## the oldest libraries that pyproject.toml allows
	PYTHON=$(CURDIR)/$(BIN)/python .ci/lowest

model: setup  ## the shipped bundle
	$(BIN)/skerry train simulated --epochs 240 --seed 0 -o edge/shipped.skerry

clean:
	rm -rf .venv build dist *.egg-info
	find $(SOURCE) -name '*.so' -delete

.venv/made:
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q 'pip>=25.3'
	touch $@

.venv/built: .venv/made $(COMPILED)
	$(BIN)/pip install -q -e .
	touch $@

.venv/dev: .venv/made pyproject.toml
	$(BIN)/pip install -q --group dev -e '.[train,report]'
	touch .venv/built $@
