#!/bin/sh
# Builds the binaries and packages into dist/. docs/install.md lists the variables.
set -eu
cd "$(dirname "$0")/../../.."

: "${TARGETS:=linux/amd64 linux/arm64 darwin/amd64 darwin/arm64}"
# With a version, `go run` leaves go.mod alone.
: "${NFPM:=go run github.com/goreleaser/nfpm/v2/cmd/nfpm@v2.48.0}"

# A package's version must begin with a digit, and rpm allows no hyphen in it.
if [ -z "${VERSION:-}" ]; then
	VERSION=$(git describe --tags --match 'v[0-9]*' 2>/dev/null) ||
		VERSION=0.0.0+$(git rev-list --count HEAD 2>/dev/null || echo 0)
fi
# 1.2.0-3-gabc comes after 1.2.0, and 1.2.0-rc1 before it.
VERSION=$(echo "$VERSION" | sed -e 's/^v//' -e 's/-\([0-9]*\)-g/+\1.g/' -e 's/-/~/g')

# build OS ARCH FILE
build() {
	[ -z "${BINARY:-}" ] || { cp "$BINARY" "$3" && return; }
	echo "building $3"
	CGO_ENABLED=0 GOOS=$1 GOARCH=$2 go build -trimpath \
		-ldflags "-s -w -X orchd/cmd/orchd/internal/cli.version=$VERSION" -o "$3" ./cmd/orchd
}

rm -rf dist
mkdir -p dist/share

build "$(go env GOHOSTOS)" "$(go env GOHOSTARCH)" dist/native
dist/native man >dist/share/orchd.1
gzip -9n dist/share/orchd.1
for shell in bash fish zsh; do
	dist/native completion $shell >dist/share/orchd.$shell
done
rm dist/native

for target in $TARGETS; do
	os=${target%/*} arch=${target#*/}
	build "$os" "$arch" "dist/orchd-$os-$arch"
	[ "$os" = linux ] || continue
	for format in deb rpm; do
		PACKAGE_ARCH=$arch VERSION=$VERSION $NFPM package --config cmd/orchd/packaging/nfpm.yaml --packager $format --target dist/
	done
done

cd dist
{ sha256sum orchd* 2>/dev/null || shasum -a 256 orchd*; } >SHA256SUMS
