PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed

CONDA ?= micromamba
ENVIRONMENTS := .envs/espnet .envs/torchaudio

.PHONY: run test test-engines test-gpu test-slurm environments lint ui lock wire

run: $(INSTALLED)  # make run ARGS="-m streams=1,16"
	$(BIN)/python run.py $(ARGS)

test: lint
	$(BIN)/pytest -m "not punctual" --numprocesses 4 --dist loadfile --no-loadscope-reorder $(ARGS)
	$(BIN)/pytest -m punctual --numprocesses 2 --dist loadfile $(ARGS) || $(BIN)/pytest -m punctual --last-failed $(ARGS)

test-engines: $(INSTALLED) environments
	$(BIN)/pytest tests/environments/test_engines.py $(ARGS)

test-gpu: $(INSTALLED)
	$(BIN)/pytest tests/environments/test_gpu.py $(ARGS)

test-slurm: $(INSTALLED)
	$(BIN)/pytest tests/environments/test_slurm.py $(ARGS)

environments: $(ENVIRONMENTS:=/installed)

.envs/%/installed: environments/%.yml environments/stage.txt
	$(CONDA) env create --yes --quiet --prefix $(CURDIR)/.envs/$* --file $<
	touch $@

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

ui: $(INSTALLED)
	mkdir -p outputs
	MLFLOW_DISABLE_TELEMETRY=true $(BIN)/mlflow ui --host 127.0.0.1 --workers 1 $(ARGS) \
		--backend-store-uri "$${MLFLOW_TRACKING_URI:-sqlite:///outputs/mlflow.db}"

$(INSTALLED): requirements.lock pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint requirements.lock --editable '.[dev]'
	touch $@

lock:  # pins what .venv holds now
	$(BIN)/python -m pip freeze --exclude-editable | sed 's/+cpu$$//' > requirements.lock

wire: $(INSTALLED)
	$(BIN)/python -m grpc_tools.protoc -Isrc --python_out=src --pyi_out=src src/speechsquad/wire/speechsquad.proto
