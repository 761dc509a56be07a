# Short ways into the CMake build. docs/building.md describes them.

MODEL ?= HuggingFaceTB/SmolLM2-135M-Instruct
PROMPT ?= Once upon a time, in a village by the sea,
BUILD ?= build
WEB_BUILD ?= build-web
PYTHON ?= python3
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

# The other goals' work is already parallel, so make's own jobs only set two of them side by side.
SIDE_BY_SIDE = BUILD=$(BUILD) JOBS=$(JOBS) PYTHON=$(PYTHON) --jobs=2 --keep-going --output-sync=target
WITH_PYTHON = -DWEFT_BUILD_PYTHON=ON -DPython_EXECUTABLE="$$(command -v $(PYTHON))"
TEST_TOOLS = tests/dawn/node_modules/.ready .deps/vulkan/.ready .deps/python/.ready .deps/ray/.ready
WEB_TOOLS = web/node_modules/.ready .deps/emscripten/.ready .deps/web/.ready
LINT_TOOLS = tests/dawn/node_modules/.ready .deps/lint/.ready .deps/python/.ready

.PHONY: weft run python wheel all test test-long check bundle lint format clean
.PHONY: web demo test-web package configure-tests test-cpp test-python run-linters

weft: $(BUILD)/cmake_install.cmake
	cmake --build $(BUILD) --parallel $(JOBS) --target weft_cli

run: weft
	@$(BUILD)/weft generate --max-tokens 64 -- "$$WEFT_RUN_MODEL" "$$WEFT_RUN_PROMPT"

python: wheel
	test -e .venv || $(PYTHON) -m venv .venv
	.venv/bin/python -m pip install --quiet --force-reinstall --no-deps dist/weft_gpu-*.whl
	.venv/bin/python -m pip install --quiet dist/weft_gpu-*.whl

# pip only packs here: the project that it is given installs from the build folder.
wheel: package
	rm -f dist/weft_gpu-*.whl
	$(PYTHON) -m pip wheel --quiet --no-deps --wheel-dir dist . $(addprefix --config-settings=, \
	  build-dir= build.targets=all cmake.source-dir=cmake/wheel) \
	  --config-settings=cmake.define.WEFT_BUILD="$(abspath $(BUILD))"

package: $(BUILD)/cmake_install.cmake
	cmake -S . -B $(BUILD) $(WITH_PYTHON)
	cmake --build $(BUILD) --parallel $(JOBS) --target weft_cli weft_python_stubs

web: $(WEB_BUILD)/cmake_install.cmake $(WEB_TOOLS)
	scripts/web-env cmake --build $(WEB_BUILD) --parallel $(JOBS) --target weft $(WEB_ALSO)
	scripts/web-env node web/scripts/build.js $(WEB_BUILD)

demo: web
	scripts/web-env node web/scripts/demo.js

all: configure-tests
	cmake --build $(BUILD) --parallel $(JOBS)

test:
	$(MAKE) $(SIDE_BY_SIDE) all $(TEST_TOOLS)
	$(MAKE) $(SIDE_BY_SIDE) --assume-old=package wheel web WEB_ALSO=conformance
	$(MAKE) $(SIDE_BY_SIDE) $(addprefix --assume-old=,package wheel web) test-python test-cpp test-web $(ALSO)

test-long:
	WEFT_TEST_FULL=1 CTEST_OPTIONS="-C long" $(MAKE) BUILD=$(BUILD) JOBS=$(JOBS) PYTHON=$(PYTHON) test

check: TEST_TOOLS += $(LINT_TOOLS)
check: ALSO = run-linters
check: test

# pytest is the longest and uses one core, so what runs beside it gives way.
test-cpp:
	rm -rf $(BUILD)/wgsl
	WEFT_DUMP_WGSL=$(abspath $(BUILD))/wgsl nice scripts/test-env ctest --test-dir $(BUILD) \
	  --parallel $(JOBS) --output-on-failure --no-tests=error $(CTEST_OPTIONS)
	scripts/test-env .deps/node/bin/node --test tests/dawn/check.test.js
	nice scripts/test-env .deps/node/bin/node tests/dawn/check.js $(BUILD)/wgsl

test-python: wheel
	WEFT_BUILD=$(BUILD) scripts/test-env .deps/python/bin/python -m pytest

test-web: WEB_ALSO = conformance
test-web: web package .deps/python/.ready
	scripts/web-env node web/scripts/size.js
	cd web && WEFT_BUILD=$(BUILD) WEFT_WEB_BUILD=$(WEB_BUILD) nice ../scripts/web-env \
	  node --test --test-concurrency=1 "test/*.test.js"

bundle: all .deps/vulkan/.ready .deps/bundle/.ready wheel
	scripts/bundle $(BUILD)

# mypy reads the stubs that the package's build writes.
lint: configure-tests package web $(LINT_TOOLS)
	scripts/lint check $(BUILD) $(JOBS)

run-linters:
	nice scripts/lint check $(BUILD) $(JOBS)

format: .deps/lint/.ready $(WEB_TOOLS)
	scripts/lint format

clean:
	rm -rf $(BUILD) $(WEB_BUILD) build-wheel dist web/dist web/demo/build web/src/generated

# CMake writes this file last, so a configuration that failed is tried again.
$(BUILD)/cmake_install.cmake:
	cmake -S . -B $(BUILD) -DWEFT_BUILD_TESTS=OFF

$(WEB_BUILD)/cmake_install.cmake: | $(WEB_TOOLS)
	scripts/web-env emcmake cmake -S web -B $(WEB_BUILD)

configure-tests:
	cmake -S . -B $(BUILD) -DWEFT_BUILD_TESTS=ON $(WITH_PYTHON)

%/node_modules/.ready: %/package-lock.json .deps/node/.ready
	cd $* && PATH="$(CURDIR)/.deps/node/bin:$$PATH" npm ci --no-audit --no-fund
	@touch $@

.PRECIOUS: .deps/%/.ready
.deps/%/.ready: cmake/environments/%.txt
	cmake -DPREFIX=$(@D) -DPACKAGES=$< -P cmake/Conda.cmake
	@touch $@
