# A thin cover over CMakePresets.json. Each target first installs the packages that it lacks.

RULES ?= examples/rules.yaml
# The preset that `make test` runs: release, asan or tsan.
PRESET ?= release
# Where `make bench` keeps folly, the peer that it measures against.
FOLLY ?= $(CURDIR)/build/folly
# How long `make fuzz` runs each target, and how long `make soak` runs.
fuzz: SECONDS ?= 60
soak: SECONDS ?= 1800
# What orders the soak's faults and load.
SEED ?= 1

.PHONY: build run package test fuzz soak bench lint format clean
.NOTPARALLEL:

# Someone who only wants the binary needs no test packages.
build:
	@scripts/install-packages build
	cmake --preset release -DWEIR_BUILD_TESTS=OFF
	cmake --build --preset release --target weir

run: build
	build/release/weir serve $(RULES)

package: build
	@scripts/install-packages package
	cpack --config build/release/CPackConfig.cmake -B build

# `make example-flash_sale` runs examples/flash_sale.py.
example-%: examples/%.py build
	@scripts/install-packages examples
	cmake --build --preset release --target example_transcoding
	$<

test:
	@scripts/install-packages build package test
	cmake --preset $(PRESET)
	cmake --build --preset $(PRESET)
	ctest --preset $(PRESET) --parallel $$(nproc)

fuzz:
	@scripts/install-packages build test fuzz
	cmake --preset fuzz
	cmake --build --preset fuzz
	scripts/fuzz $(SECONDS)

soak:
	@scripts/install-packages build test
	cmake --preset release
	cmake --build --preset release --target weir soak_client
	WEIR=build/release/weir SOAK_CLIENT=build/release/tests/soak/soak_client PYTHONPATH=tests/server \
	  /usr/bin/python3 -B tests/soak/soak.py --seconds $(SECONDS) --seed $(SEED) --folder build/soak

bench: build | $(FOLLY)/include/folly
	@scripts/install-packages bench
	cmake --preset bench -DWEIR_FOLLY=$(FOLLY)
	cmake --build --preset bench
	build/bench/weir_bench
	build/bench/weir_survey
	bench/http_bench.py build/release/weir
	bench/counting_bench.py build/release/weir
	bench/replay_bench.py build/release/weir
	bench/gateway_bench.py build/release/weir
	bench/resp_bench.py build/release/weir
	bench/rls_bench.py build/release/weir build/bench
	bench/survey_bench.py build/release/weir
	cmake --build --preset release --target weir_redis_bench
	bench/redis_bench.py build/release
	build/bench/weir_overload_bench build/overload.svg
	bench/flash_sale_bench.py build/release/weir

$(FOLLY)/include/folly:
	@command -v micromamba >/dev/null || { \
	  echo "make bench takes folly from conda-forge: install micromamba, or set FOLLY to a prefix that has folly." >&2; \
	  exit 1; }
	micromamba create --yes --prefix $(FOLLY) --channel conda-forge folly

lint:
	@scripts/install-packages build test lint
	cmake --preset release
	scripts/lint

format:
	@scripts/install-packages lint
	scripts/lint --format

clean:
	rm -rf build
