# A GitHub Actions workflow for a repository that keeps captures in data/ and a
# trained model in model.json, with wiresum's source as the submodule wiresum/.
# Copy it to .github/workflows/. It passes actionlint, but has not been run.
name: classifier

on: [push, pull_request]

permissions:
  contents: read

jobs:
  embedded:
    name: Verify on the embedded switch
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          submodules: true
      - uses: actions/setup-go@v5
        with:
          go-version-file: wiresum/go.mod
          cache-dependency-path: wiresum/go.sum
      - name: Build wiresum
        run: CGO_ENABLED=0 go build -C wiresum -o ../bin/wiresum ./cmd/wiresum
      - name: Compile and verify
        run: |
          bin/wiresum compile model.json --target bmv2 -o bundle
          bin/wiresum verify bundle data --min-agreement 0.995 --min-macro-f1 0.9 --junit embedded.xml
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: firmware
          path: |
            bin/wiresum
            bundle
            embedded.xml

  bmv2:
    name: Verify on p4c and BMv2
    needs: embedded
    runs-on: ubuntu-latest
    container: p4lang/p4c:latest # has simple_switch_grpc too
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          name: firmware
      - name: Verify the same bundle
        run: |
          chmod +x bin/wiresum
          bin/wiresum verify bundle data --frontend p4c --switch bmv2 --junit bmv2.xml
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: bmv2-report
          path: bmv2.xml
