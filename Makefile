# Unless this golangci-lint is on PATH, it is built on first use, so that Go is
# all that a machine needs.
LINT_VERSION := 2.12.2
BUILT_LINT := bin/golangci-lint-$(LINT_VERSION)
LINT := $(if $(findstring $(LINT_VERSION),$(shell command -v golangci-lint && golangci-lint version)),$(shell command -v golangci-lint),$(BUILT_LINT))

.PHONY: build demo test lint bench

build:
	CGO_ENABLED=0 go build -o bin/wiresum ./cmd/wiresum

demo: build
	bin/wiresum demo

# For the race detector: make test TESTFLAGS=-race
test:
	go test $(TESTFLAGS) ./...

lint: $(LINT)
	go vet ./...
	$(LINT) run

$(BUILT_LINT):
	GOBIN=$(CURDIR)/bin go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$(LINT_VERSION)
	mv bin/golangci-lint $@

# One package at a time, since each ratio compares two timings. For a few:
# make bench BENCH=Native
BENCH := .
bench:
	go test -p 1 -run '^$$' -bench '$(BENCH)' -benchtime 1x -timeout 2h ./... | go run ./conformance/bench/aims
