name: ci

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  check:
    strategy:
      fail-fast: false
      matrix:
        target: [lint, test, dist]
    name: make ${{ matrix.target }}
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0 # the version comes from the tags
      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod
      - run: make ${{ matrix.target }}
      - name: Test XDP and the tutorial as root
        if: matrix.target == 'test'
        run: go test -exec "sudo env PATH=$PATH" ./targets/xdp/... ./cmd/wiresum
      - uses: actions/upload-artifact@v4
        if: matrix.target == 'dist'
        with:
          name: dist
          path: dist
