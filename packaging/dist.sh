#!/usr/bin/env bash
# Fills dist/ with an archive for each OS/ARCH given, packages for Linux, and
# checksums. Run it through "make dist", which sets VERSION, STAMP and NFPM.
set -euo pipefail
cd "$(dirname "$0")/.."
: "${VERSION:?outside a git clone, name one: make dist VERSION=v1.2.3}"
export VERSION=${VERSION#v} CGO_ENABLED=0
SOURCE_DATE_EPOCH=${SOURCE_DATE_EPOCH:-$(git log -1 --format=%ct 2>/dev/null || date +%s)}
export SOURCE_DATE_EPOCH

rm -rf dist
stage=dist/stage
mkdir -p $stage/{completions,systemd}
cp -R LICENSE README.md CHANGELOG.md docs $stage
cp packaging/systemd/* $stage/systemd

# This machine's own binary writes what all platforms share.
go build -ldflags "$STAMP" -o $stage/wiresum ./cmd/wiresum
$stage/wiresum manual man $stage/man
gzip -9n $stage/man/*.1
for shell in bash zsh fish; do
	$stage/wiresum completion $shell >$stage/completions/wiresum.$shell
done

for platform in "$@"; do
	os=${platform%/*} arch=${platform#*/}
	GOOS=$os GOARCH=$arch go build -trimpath -ldflags "-s -w $STAMP" -o $stage/wiresum ./cmd/wiresum
	tar -czf "dist/wiresum_${VERSION}_${os}_$arch.tar.gz" -C $stage .
	if [[ $os == linux ]]; then
		for format in deb rpm; do
			ARCH=$arch $NFPM package --config packaging/nfpm.yaml --packager $format --target dist
		done
	fi
done

rm -r $stage
cd dist
if command -v sha256sum >/dev/null; then
	sha256sum wiresum* >SHA256SUMS
else
	shasum -a 256 wiresum* >SHA256SUMS
fi
