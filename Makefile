VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
GOARCH  ?= $(shell go env GOARCH)
LOG     ?= test/testdata/logs/cluster/v1.28-b.log
BIN     ?= bin
# Linters and test servers are installed here, once.
export KLOGTRACE_CACHE ?= $(HOME)/.cache/klogtrace

ifneq ($(GOARCH),$(shell go env GOHOSTARCH))
  CROSS_CC_arm64 := aarch64-linux-gnu-gcc
  CROSS_CC_amd64 := x86_64-linux-gnu-gcc
  ifeq ($(origin CC),default)
    CC := $(CROSS_CC_$(GOARCH))
  endif
endif

BUILD    := GOARCH=$(GOARCH) go build -trimpath -ldflags '-s -w -X github.com/klogtrace/klogtrace/internal/config/version.Version=$(VERSION)'
GOLANGCI := $(KLOGTRACE_CACHE)/golangci-lint-v2.15.0/golangci-lint
need      = command -v $(1) >/dev/null || { echo "make: $(1) is missing; install $(2)" >&2; exit 1; }

.PHONY: build demo test test-integration chaos bench lint docs dist clean

# The recipes that demo uses print nothing on stdout, which is for the events.
build:
	@$(call need,$(firstword $(CC)),a C compiler for $(GOARCH) such as gcc or gcc-aarch64-linux-gnu)
	@CGO_ENABLED=1 CC='$(CC)' $(BUILD) -buildmode=c-shared -o $(BIN)/out_klogtrace.so ./plugin
	@CGO_ENABLED=0 $(BUILD) -o $(BIN)/klogtrace ./cmd/klogtrace
	@rm -f $(BIN)/out_klogtrace.h

$(BIN)/host: test/host/c/host.c
	@mkdir -p $(BIN)
	@$(CC) -O1 -Wall -Wextra -Werror -o $@ $< -ldl

demo: build $(BIN)/host
	@go -C test build -o ../bin/demo ./demo
	@bin/demo '$(LOG)'

test: build $(BIN)/host
	go test -race ./...
	go -C test test -count=1 -v ./endtoend ./generated ./layout ./release

# The tests of test/endtoend that make test has not run already.
SLOW_TESTS = $(shell grep -l '^//go:build integration' test/endtoend/*.go | xargs sed -n 's/^func \(Test[A-Za-z0-9_]*\).*/\1/p' | paste -sd'|')

test-integration: build $(BIN)/host
	go test -tags integration -timeout 20m ./internal/agent/... ./internal/diagnose ./internal/input ./cmd/...
	go -C test test -count=1 -v -tags integration -run '^($(SLOW_TESTS))$$' ./endtoend
	go -C test test -count=1 -v -timeout 60m -tags integration ./integration

chaos: build $(BIN)/host
	go -C test test -count=1 -v -timeout 90m -parallel 4 -tags integration,chaos -run '$(or $(RUN),Chaos)' ./integration

bench: build $(BIN)/host
	go -C test run ./bench $(ARGS)

lint: $(GOLANGCI)
	@$(call need,npx,Node.js and npm to check the types of the script in the report)
	go vet -tags integration ./...
	go -C test vet -tags integration,chaos ./...
	$(GOLANGCI) run --build-tags integration ./...
	cd test && $(GOLANGCI) run --build-tags integration,chaos ./...
	npx --yes --package typescript@5.9.3 tsc --noEmit --allowJs --checkJs --strict --target es2022 internal/report/page/*.js

$(GOLANGCI):
	GOBIN=$(@D) go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.15.0

docs:
	go test ./internal/config -run TestReferenceIsCurrent -update
	go test ./internal/diagnose -run TestTableOfCausesIsCurrent -update
	go test ./internal/event/schema -run TestFileOfMappingsIsCurrent -update

dist:
	@$(call need,goreleaser,GoReleaser 2.11 or later)
	@$(call need,aarch64-linux-gnu-gcc,gcc-aarch64-linux-gnu)
	@$(call need,x86_64-linux-gnu-gcc,gcc or gcc-x86-64-linux-gnu)
	VERSION=$(VERSION) goreleaser release --snapshot --clean --timeout 1h

clean:
	rm -rf bin dist
