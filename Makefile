# Unless this golangci-lint is on PATH, it is built on first use, so that Go is
# all that a machine needs.
LINT_VERSION := 2.12.2
BUILT_LINT := bin/golangci-lint-$(LINT_VERSION)
LINT := $(if $(findstring $(LINT_VERSION),$(shell command -v golangci-lint && golangci-lint version)),$(shell command -v golangci-lint),$(BUILT_LINT))

# Go stamps a binary with its version only in a plain clone, so make asks git itself.
COMMIT := $(shell git rev-parse HEAD 2>/dev/null)
VERSION := $(shell git describe --tags --match 'v*' --dirty 2>/dev/null || \
	TZ=UTC git log -1 --abbrev=12 --date=format-local:%Y%m%d%H%M%S --format=v0.0.0-%cd-%h 2>/dev/null)
STAMP := -X main.release=$(VERSION) -X main.commit=$(COMMIT)

.PHONY: build demo test lint bench manual protocols dist

build:
	CGO_ENABLED=0 go build -ldflags '$(STAMP)' -o bin/wiresum ./cmd/wiresum

demo: build
	bin/wiresum demo

# For the race detector: make test TESTFLAGS=-race
test:
	go test $(TESTFLAGS) ./...

# The linter's shared cache keeps the paths of other checkouts. Once one of those is
# gone, it stops telling generated code from ours, so each checkout has its own.
lint: $(LINT)
	go vet ./...
	GOLANGCI_LINT_CACHE=$(CURDIR)/bin/.lint-cache $(LINT) run

$(BUILT_LINT):
	GOBIN=$(CURDIR)/bin go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$(LINT_VERSION)
	mv bin/golangci-lint $@

# One package at a time, since each ratio compares two timings. For a few:
# make bench BENCH=Native
BENCH := .
bench:
	go test -p 1 -run '^$$' -bench '$(BENCH)' -benchtime 1x -timeout 2h ./... | go run ./conformance/bench/aims

manual:
	go run ./cmd/wiresum manual reference docs/commands.md

# CORPUS has a folder of captures for each protocol; see docs/protocols.md.
protocols:
	go run ./examples/protocols $(CORPUS) -o model/protocols/protocols.gob.gz

PLATFORMS := linux/amd64 linux/arm64 darwin/amd64 darwin/arm64
NFPM := go run github.com/goreleaser/nfpm/v2/cmd/nfpm@v2.46.0
dist:
	VERSION='$(VERSION)' STAMP='$(STAMP)' NFPM='$(NFPM)' packaging/dist.sh $(PLATFORMS)
