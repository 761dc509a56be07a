# Short ways into the CMake build. docs/building.md describes them.

MODEL ?= HuggingFaceTB/SmolLM2-135M-Instruct
PROMPT ?= Once upon a time, in a village by the sea,
BUILD ?= build
WEB_BUILD ?= build-web
PYTHON ?= python3
CLANG ?= clang++-19
FUZZ_SECONDS ?= 60
JOBS ?= $(shell nproc 2>/dev/null || getconf _NPROCESSORS_ONLN)

# The model and the prompt travel through the environment, so neither make nor the shell reads them.
export WEFT_RUN_MODEL := $(value MODEL)
export WEFT_RUN_PROMPT := $(value PROMPT)
unexport MODEL PROMPT
MAKEOVERRIDES :=
MAKEFLAGS += --no-print-directory
# The fetched Python packages come uncompiled, and Emscripten and the tests import them many times.
unexport PYTHONDONTWRITEBYTECODE

ifneq ($(shell command -v ninja),)
export CMAKE_GENERATOR ?= Ninja
endif

# A script that logs its time runs each command.
ifdef TIMES
SHELL = scripts/timed $(TIMES) $@
unexport TIMES
endif

WITH_PYTHON = -DWEFT_BUILD_PYTHON=ON -DPython_EXECUTABLE="$$(command -v $(PYTHON))"
# Two builds cannot share a folder at once, so beside the tests `all` stands in for `package`.
PACKAGE = package
DAWN = tests/dawn/node_modules/.ready
WEB_TOOLS = web/node_modules/.ready .deps/emscripten/.ready .deps/web/.ready
TESTS = test-python test-web test-cpp
LINTERS = lint-cpp lint-python lint-web lint-reference

.PHONY: weft run python wheel package web web-tools demo all configure-tests bundle format clean
.PHONY: bench-web reference test test-long test-matrix lint check $(TESTS) $(LINTERS)
.PHONY: test-differential test-sanitizers test-threads test-huge
.PHONY: fuzz test-clang test-windows test-arm

weft: $(BUILD)/cmake_install.cmake
	cmake --build $(BUILD) --parallel $(JOBS) --target weft_cli

run: weft
	@$(BUILD)/weft generate --max-tokens 64 -- "$$WEFT_RUN_MODEL" "$$WEFT_RUN_PROMPT"

python: wheel
	test -e .venv || $(PYTHON) -m venv .venv
	.venv/bin/python -m pip install --quiet --force-reinstall --no-deps dist/weft_gpu-*.whl
	.venv/bin/python -m pip install --quiet dist/weft_gpu-*.whl

# pip only packs here: the project that it is given installs from the build folder.
wheel: $(PACKAGE)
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

web-tools: $(WEB_TOOLS)

demo: web
	scripts/web-env node web/scripts/demo.js

bench-web: web
	scripts/web-env node web/scripts/bench.js $(BENCH_OPTIONS)

all: configure-tests
	cmake --build $(BUILD) --parallel $(JOBS)

test: GOALS = $(TESTS)
lint: GOALS = $(LINTERS)
check: GOALS = $(TESTS) $(LINTERS)

# Each job starts as soon as what it needs is there, so that no core waits for the end of a phase.
test lint check: configure-tests
	@rm -f $(BUILD)/times.txt
	$(MAKE) --jobs --keep-going --output-sync=target --assume-old=configure-tests PACKAGE=all \
	  BUILD=$(BUILD) WEB_BUILD=$(WEB_BUILD) JOBS=$(JOBS) PYTHON=$(PYTHON) TIMES=$(BUILD)/times.txt $(GOALS)

test-long: export WEFT_TEST_FULL = 1
test-long: export CTEST_OPTIONS = -C long
test-long: test test-matrix test-clang test-windows test-arm fuzz
test-long: test-differential test-sanitizers test-threads test-huge

# CXX= chooses the compiler of these two. The validation layers are not built for the sanitizers.
SANITIZED = WEFT_VALIDATE= WEFT_TEST_FULL= scripts/test-env

test-sanitizers: .deps/vulkan/.ready
	cmake --preset sanitizers -B $(BUILD)-sanitizers
	cmake --build $(BUILD)-sanitizers --parallel $(JOBS)
	LSAN_OPTIONS=suppressions=$(CURDIR)/tests/load/drivers.lsan $(SANITIZED) ctest \
	  --test-dir $(BUILD)-sanitizers --parallel $(JOBS) --output-on-failure --no-tests=error

test-threads: .deps/vulkan/.ready
	cmake --preset threads -B $(BUILD)-threads
	cmake --build $(BUILD)-threads --parallel $(JOBS) --target test_load
	TSAN_OPTIONS=suppressions=tests/load/drivers.tsan $(SANITIZED) $(BUILD)-threads/tests/test_load

# These are too much for lavapipe. HUGE_DEVICES=cpu,vulkan,webgpu adds this machine's GPU.
HUGE_DEVICES ?= cpu
test-huge: $(PACKAGE) .deps/python/.ready
	WEFT_BUILD=$(BUILD) WEFT_TEST_HUGE=1 WEFT_TEST_DEVICES=$(HUGE_DEVICES) \
	  .deps/python/bin/python -m pytest tests/python/test_huge_arrays.py

test-matrix: all .deps/vulkan/.ready
	JOBS=$(JOBS) scripts/test-env scripts/test-matrix $(BUILD)/tests/test_conformance

test-clang: .deps/vulkan/.ready
	@command -v $(CLANG) > /dev/null || { echo "test-clang: $(CLANG) is missing. Install it" \
	  "(on Debian 12: apt-get install clang-19), or name another with CLANG=." >&2; exit 1; }
	cmake --preset clang -B $(BUILD)-clang -DCMAKE_CXX_COMPILER=$(CLANG)
	cmake --build $(BUILD)-clang --parallel $(JOBS)
	WEFT_TEST_FULL= scripts/test-env ctest --test-dir $(BUILD)-clang --parallel $(JOBS) \
	  --output-on-failure --no-tests=error

# On Debian 12, libFuzzer comes with libclang-rt-19-dev.
fuzz: $(PACKAGE) .deps/python/.ready .deps/vulkan/.ready
	cmake --preset sanitizers -B $(BUILD)-fuzz -DCMAKE_CXX_COMPILER=$(CLANG) -DWEFT_BUILD_FUZZERS=ON
	cmake --build $(BUILD)-fuzz --parallel $(JOBS) --target weft_fuzz
	PYTHONPATH=$(BUILD)/python scripts/test-env .deps/python/bin/python tests/fuzz/fuzz.py \
	  $(BUILD)-fuzz/tests/weft_fuzz $(BUILD)-fuzz/corpora $(FUZZ_SECONDS)

test-differential: $(PACKAGE) .deps/python/.ready .deps/vulkan/.ready
	WEFT_BUILD=$(BUILD) scripts/test-env .deps/python/bin/python tests/differential/fuzz.py \
	  --seconds 1800 --jobs $(JOBS) --gpu-every 10 --seed $(or $(SEED),1)

test-windows test-arm: test-%:
	scripts/test-port $* $(BUILD)-$* $(JOBS)

test-cpp: all .deps/vulkan/.ready $(DAWN)
	rm -rf $(BUILD)/wgsl
	WEFT_DUMP_WGSL=$(abspath $(BUILD))/wgsl scripts/test-env ctest --test-dir $(BUILD) \
	  --parallel $(JOBS) --output-on-failure --no-tests=error $(CTEST_OPTIONS)
	scripts/test-env .deps/node/bin/node --test tests/dawn/check.test.js
	scripts/test-env .deps/node/bin/node tests/dawn/check.js $(BUILD)/wgsl

# Each worker holds PyTorch and a model, so there are few. Neighbouring tests stay on one worker,
# where they share fixtures and compiled kernels.
test-python: all wheel .deps/python/.ready .deps/vulkan/.ready .deps/ray/.ready
	WEFT_BUILD=$(BUILD) scripts/test-env .deps/python/bin/python -m pytest --durations=40 \
	  --numprocesses=$(JOBS) --maxprocesses=4 --dist=worksteal

test-web: WEB_ALSO = conformance
test-web: web $(PACKAGE) .deps/python/.ready .deps/vulkan/.ready
	scripts/web-env node web/scripts/size.js
	cd web && WEFT_BUILD=$(BUILD) WEFT_WEB_BUILD=$(WEB_BUILD) ../scripts/web-env \
	  node --test --test-concurrency=1 "test/*.test.js"

bundle: all .deps/vulkan/.ready .deps/bundle/.ready wheel
	scripts/bundle $(BUILD)

# It needs no build and comes in small pieces, so it fills the time that other jobs leave.
lint-cpp: configure-tests .deps/lint/.ready
	nice -n 19 scripts/lint cpp $(BUILD) $(JOBS)

# mypy reads the stubs that the package's build writes.
lint-python: $(PACKAGE) .deps/lint/.ready .deps/python/.ready
	scripts/lint python $(BUILD)

lint-web: web $(DAWN)
	scripts/lint web

lint-reference: $(PACKAGE) web
	$(PYTHON) scripts/reference --check $(BUILD)

reference: $(PACKAGE) web
	$(PYTHON) scripts/reference $(BUILD)

format: .deps/lint/.ready $(WEB_TOOLS)
	scripts/lint format

clean:
	rm -rf $(BUILD) $(BUILD)-fuzz $(BUILD)-clang $(BUILD)-windows $(BUILD)-arm
	rm -rf $(BUILD)-sanitizers $(BUILD)-threads
	rm -rf $(WEB_BUILD) build-wheel dist web/dist web/*/build web/src/generated

# CMake writes this file last, so a configuration that failed is tried again.
$(BUILD)/cmake_install.cmake:
	cmake -S . -B $(BUILD) -DWEFT_BUILD_TESTS=OFF

# Emscripten builds its other libraries as a link asks for them, but not this one.
$(WEB_BUILD)/cmake_install.cmake: | $(WEB_TOOLS)
	scripts/web-env embuilder build libc_optz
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
