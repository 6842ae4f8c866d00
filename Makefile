GO ?= go
BUILD ?= build
DIST ?= dist
PREFIX ?= /usr/local
# Some shells leave the ~ of PREFIX=~/.local as it is.
DESTINATION = $(DESTDIR)$(if $(filter ~/%,$(firstword $(PREFIX))),$(subst ~/,$(HOME)/,$(PREFIX)),$(PREFIX))
VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo unknown)

ifneq ($(shell uname -sm),Linux x86_64)
$(error memtrack supports only Linux on x86-64 with glibc, and this is $(shell uname -sm))
endif

export GO
export CGO_ENABLED := 1
# Go's build cache does not see C files outside a package's folder, nor linker scripts, so their hash goes into the flags.
OUTSIDE := shim.c $(sort $(wildcard include/*.h wire/*.h sampler/*.h preload/*.h preload/*.ld preload/*.map))
export CGO_CFLAGS := -O2 -g $(CFLAGS) -DMT_SOURCES=$(shell cat $(OUTSIDE) | cksum | cut -d' ' -f1)

GO_BUILD := $(GO) build -trimpath -buildvcs=false -tags netgo,osusergo
# A variable of the environment, so that the shell leaves alone the quotes that allow a space in the checkout's path.
export LIBRARY_LDFLAGS := -w -extldflags "'-Wl,-T,$(CURDIR)/preload/dormant.ld' \
	'-Wl,-T,$(CURDIR)/preload/layout.ld' -Wl,-z,noseparate-code \
	'-Wl,--version-script=$(CURDIR)/preload/exports.map' -Wl,-e,mt_entry -Wl,-z,now -Wl,-soname,libmemtrack.so"

.PHONY: all toolchain library commands share demo test test-short test-distros lint bench install uninstall dist generate clean
all: library commands share

toolchain:
	@CFLAGS='$(CFLAGS)' packaging/check-toolchain

library: toolchain
	$(GO_BUILD) -buildmode=c-shared -ldflags="$$LIBRARY_LDFLAGS" -o $(BUILD)/linked/libmemtrack.so ./preload
	$(GO) run ./preload/defer $(BUILD)/linked/libmemtrack.so $(BUILD)/libmemtrack.so

commands: toolchain
	$(GO_BUILD) -ldflags='-X main.version=$(VERSION)' -o $(BUILD)/ ./cmd/...

# What is installed beside the programs. It is made here so that `sudo make install` needs no Go.
share: commands
	@mkdir -p $(BUILD)/share
	@for shell in bash zsh fish; do $(BUILD)/collect completion $$shell >$(BUILD)/share/collect.$$shell || exit; done
	@$(BUILD)/collect manual >$(BUILD)/share/collect.1
	@packaging/notices ./preload ./cmd/... >$(BUILD)/share/THIRD-PARTY-NOTICES

demo: library commands
	$(CC) -g -o $(BUILD)/address_book examples/address_book.c
	@echo '$(BUILD)/collect run --explain -- $(BUILD)/address_book'
	@$(BUILD)/collect run --explain -- $(BUILD)/address_book; status=$$?; \
	if [ $$status != 23 ]; then echo "The demo failed: the leak should give status 23, and it was $$status." >&2; exit 1; fi; \
	printf '\nmemtrack found the leak, and exited with 23. Now try yours: %s\n' '$(BUILD)/collect run --explain -- ./app'

# Go's test cache cannot see the products or the C programs, hence -count=1.
TESTS ?= ./...
test: all
	TEST_BUILD="$(abspath $(BUILD))" $(GO) test -race -count=1 $(TESTFLAGS) $(TESTS)

# A quick answer: the unit tests that are not slow, the golden outputs, and a part of the corpus. No race detector.
test-short: library commands
	TEST_BUILD="$(abspath $(BUILD))" $(GO) test -short -count=1 $(TESTFLAGS) \
		./test/e2e/corpus ./test/e2e/released $$($(GO) list ./... | grep -v /test/e2e/)

# The oldest and the newest glibc of conda-forge and of Debian, and Debian's stable release. This downloads them.
DISTROS ?= conda:2.28 conda:newest debian:bullseye debian:stable debian:unstable
test-distros:
	test/distros/run $(BUILD) $(DISTROS)

lint: toolchain
	.ci/lint

bench: all
	$(GO) run ./bench -build $(BUILD) $(BENCHFLAGS)

# Where sudo has taken Go out of PATH, this installs what the user's own make has built.
install: $(if $(wildcard $(BUILD)/share/THIRD-PARTY-NOTICES),$(if $(shell command -v $(GO)),all),all)
	packaging/install install $(BUILD) "$(DESTINATION)"

uninstall:
	packaging/install uninstall $(BUILD) "$(DESTINATION)"

dist: all
	packaging/dist $(BUILD) '$(VERSION)' "$(DIST)"

generate:
	$(GO) generate ./wire

clean:
	rm -rf $(BUILD) "$(DIST)"
