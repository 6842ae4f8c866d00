GO ?= go
BUILD ?= build
VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo unknown)

ifneq ($(shell uname -sm),Linux x86_64)
$(error memtrack supports only Linux on x86-64 with glibc, and this is $(shell uname -sm))
endif

export CGO_ENABLED := 1
# Go's build cache does not see C files outside a package's folder, nor linker scripts, so their hash goes into the flags.
OUTSIDE := shim.c wire/wire.h sampler/sampler.h preload/dormant.ld preload/exports.map
export CGO_CFLAGS := -O2 -g $(CFLAGS) -DMT_SOURCES=$(shell cat $(OUTSIDE) | cksum | cut -d' ' -f1)

GO_BUILD := $(GO) build -trimpath -buildvcs=false -tags netgo,osusergo
# A variable of the environment, so that the shell leaves alone the quotes that allow a space in the checkout's path.
export LIBRARY_LDFLAGS := -w -extldflags "'-Wl,-T,$(CURDIR)/preload/dormant.ld' \
	'-Wl,--version-script=$(CURDIR)/preload/exports.map' -Wl,-e,mt_entry -Wl,-z,now -Wl,-soname,libmemtrack.so"

.PHONY: all library commands generate clean
all: library commands

library:
	$(GO_BUILD) -buildmode=c-shared -ldflags="$$LIBRARY_LDFLAGS" -o $(BUILD)/libmemtrack.so ./preload
	@rm -f $(BUILD)/libmemtrack.h

commands:
	$(GO_BUILD) -ldflags='-X main.version=$(VERSION)' -o $(BUILD)/ ./cmd/...

generate:
	$(GO) generate ./wire

clean:
	rm -rf $(BUILD) dist
