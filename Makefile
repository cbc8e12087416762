PYTHON ?= python3
BIN := .venv/bin
RUN := runs/tiny
QUESTION := مع سلمى 45 ريالًا، اشترت كتابًا بـ 18 ريالًا. كم ريالًا بقي معها؟

.PHONY: quickstart test lint

quickstart: .venv/installed
	$(BIN)/accelerate launch --num_processes 1 --num_machines 1 --mixed_precision no \
		--dynamo_backend no train/sft.py --recipe tiny --out $(RUN)
	$(BIN)/khutwa eval one-step --model $(RUN)
	$(BIN)/khutwa eval one-step-unseen --model $(RUN)
	@echo "$(QUESTION)"
	@$(BIN)/khutwa ask "$(QUESTION)" --model $(RUN)
	@echo "To chat with it: $(BIN)/khutwa space --model $(RUN)"

test: .venv/installed-dev
	$(BIN)/pytest

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	PYTHONPATH=.typing $(BIN)/lint-imports --no-cache

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet -c constraints.txt -e .
	touch $@

.venv/installed-dev: .venv/installed
	$(BIN)/pip install --quiet -c constraints.txt -e ".[dev]"
	touch $@
