# Short ways into the CMake build. docs/building.md describes them.

MODEL ?= HuggingFaceTB/SmolLM2-135M-Instruct
PROMPT ?= Once upon a time, in a village by the sea,
BUILD ?= build
JOBS ?= $(shell nproc 2>/dev/null || getconf _NPROCESSORS_ONLN)

# The model and the prompt travel through the environment, so neither make nor the shell reads them.
export WEFT_RUN_MODEL := $(value MODEL)
export WEFT_RUN_PROMPT := $(value PROMPT)
unexport MODEL PROMPT
MAKEOVERRIDES :=
MAKEFLAGS += --no-print-directory

ifneq ($(shell command -v ninja),)
export CMAKE_GENERATOR ?= Ninja
endif

.PHONY: weft run all configure-tests test test-cpp test-python bundle lint format clean

weft: $(BUILD)/cmake_install.cmake
	cmake --build $(BUILD) --parallel $(JOBS) --target weft_cli

run: weft
	@$(BUILD)/weft generate --max-tokens 64 -- "$$WEFT_RUN_MODEL" "$$WEFT_RUN_PROMPT"

all: configure-tests
	cmake --build $(BUILD) --parallel $(JOBS)

# The two suites run side by side: each alone leaves a core idle while lavapipe compiles.
test: all tests/dawn/node_modules/.ready .deps/vulkan/.ready .deps/python/.ready
	$(MAKE) BUILD=$(BUILD) JOBS=$(JOBS) --jobs=2 --keep-going --output-sync=target test-cpp test-python

test-cpp:
	rm -rf $(BUILD)/wgsl
	WEFT_DUMP_WGSL=$(abspath $(BUILD))/wgsl \
	  scripts/test-env ctest --test-dir $(BUILD) --parallel $(JOBS) --output-on-failure --no-tests=error
	scripts/test-env .deps/node/bin/node --test tests/dawn/check.test.js
	scripts/test-env .deps/node/bin/node tests/dawn/check.js $(BUILD)/wgsl

test-python:
	WEFT_BUILD=$(BUILD) scripts/test-env .deps/python/bin/python -m pytest

bundle: all .deps/vulkan/.ready .deps/bundle/.ready
	scripts/bundle $(BUILD)

lint: configure-tests .deps/lint/.ready tests/dawn/node_modules/.ready
	scripts/lint check $(BUILD) $(JOBS)

format: .deps/lint/.ready
	scripts/lint format

clean:
	rm -rf $(BUILD) dist

# CMake writes this file last, so a configuration that failed is tried again.
$(BUILD)/cmake_install.cmake:
	cmake -S . -B $(BUILD) -DWEFT_BUILD_TESTS=OFF

configure-tests:
	cmake -S . -B $(BUILD) -DWEFT_BUILD_TESTS=ON

tests/dawn/node_modules/.ready: tests/dawn/package-lock.json .deps/node/.ready
	cd tests/dawn && PATH="$(CURDIR)/.deps/node/bin:$$PATH" npm ci --no-audit --no-fund
	@touch $@

.deps/%/.ready: cmake/environments/%.txt
	cmake -DPREFIX=$(@D) -DPACKAGES=$< -P cmake/Conda.cmake
	@touch $@
