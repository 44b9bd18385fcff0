# A tag vX.Y.Z publishes the images, charts, bundles and catalog to the repository's container registry, and the programs as a
# GitHub release. See docs/contributors/releasing.md.
name: Release

on:
  push:
    tags: ["v[0-9]+.[0-9]+.[0-9]+"]

# Each catalog is built on the releases before it.
concurrency: release

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  ci:
    uses: ./.github/workflows/ci.yml

  names:
    runs-on: ubuntu-24.04
    outputs:
      version: ${{ steps.names.outputs.version }}
      registry: ${{ steps.names.outputs.registry }}
    steps:
      - uses: actions/checkout@v5
      - id: names
        run: |
          version=$(sed -n 's/^version = "\(.*\)"/\1/p' Cargo.toml | head -n 1)
          if [[ v$version != "$GITHUB_REF_NAME" ]]; then
            echo "::error::The tag is $GITHUB_REF_NAME, and Cargo.toml says $version."
            exit 1
          fi
          echo "version=$version" >>"$GITHUB_OUTPUT"
          echo "registry=ghcr.io/${GITHUB_REPOSITORY_OWNER,,}" >>"$GITHUB_OUTPUT"

  programs:
    needs: names
    strategy:
      matrix:
        include:
          # The older Ubuntu, so that the programs run with an older glibc.
          - {runner: ubuntu-22.04, platform: linux-amd64}
          - {runner: ubuntu-22.04-arm, platform: linux-arm64}
          - {runner: macos-15, platform: darwin-arm64}
    runs-on: ${{ matrix.runner }}
    env:
      ARCHIVE: paddock-${{ needs.names.outputs.version }}-${{ matrix.platform }}.tar.gz
    steps:
      - uses: actions/checkout@v5
      - run: rustup toolchain install stable --profile minimal && rustup default stable
      - run: cargo install --locked --path . --root dist
      - run: cp LICENSE dist/bin/ && tar -C dist/bin -czf "$ARCHIVE" .
      - uses: actions/upload-artifact@v4
        with:
          name: programs-${{ matrix.platform }}
          path: ${{ env.ARCHIVE }}

  images:
    needs: [ci, names]
    strategy:
      matrix:
        include:
          - {runner: ubuntu-24.04, arch: amd64}
          - {runner: ubuntu-24.04-arm, arch: arm64}
    runs-on: ${{ matrix.runner }}
    permissions:
      contents: read
      packages: write
    env:
      REGISTRY: ${{ needs.names.outputs.registry }}
      TAG: ${{ needs.names.outputs.version }}-${{ matrix.arch }}
      ARCH: ${{ matrix.arch }}
    steps:
      - uses: actions/checkout@v5
      - uses: docker/login-action@v3
        with: {registry: ghcr.io, username: "${{ github.actor }}", password: "${{ github.token }}"}
      - run: make docker-build docker-push IMG="$REGISTRY/paddock:$TAG"
      - run: |
          docker build --build-arg TARGETARCH="$ARCH" --tag "$REGISTRY/paddock-agent:$TAG" images/agent
          docker push "$REGISTRY/paddock-agent:$TAG"

  publish:
    needs: [names, programs, images]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
      packages: write
    env:
      REGISTRY: ${{ needs.names.outputs.registry }}
      VERSION: ${{ needs.names.outputs.version }}
      GH_TOKEN: ${{ github.token }}
    steps:
      - uses: actions/checkout@v5
      - uses: actions/download-artifact@v5
        with: {pattern: programs-*, merge-multiple: true, path: dist/release}
      - uses: docker/login-action@v3
        with: {registry: ghcr.io, username: "${{ github.actor }}", password: "${{ github.token }}"}
      - name: Join the images of both architectures
        run: |
          for image in "$REGISTRY"/paddock{,-agent}:"$VERSION"; do
            docker buildx imagetools create --tag "$image" "$image-amd64" "$image-arm64"
          done
      - name: Publish the bundles and the catalog
        run: |
          mkdir dist/bin
          tar -C dist/bin -xzf dist/release/*-linux-amd64.tar.gz
          earlier=$(gh release list --limit 1000 --exclude-drafts --json tagName --jq '.[].tagName[1:]')
          BIN=dist/bin IMG="$REGISTRY/paddock:$VERSION" EARLIER="$earlier" hack/publish
      - uses: azure/setup-helm@v4
      - name: Publish the Helm charts
        run: |
          for package in paddock paddock-kubefed; do
            make --assume-old build chart-push BIN=dist/bin PACKAGE="$package" IMG="$REGISTRY/paddock:$VERSION"
            cp "dist/$package-$VERSION.tgz" dist/release/
          done
      - name: Publish the programs and the plain manifests
        run: |
          dist/bin/paddock manifests --image "$REGISTRY/paddock:$VERSION" >dist/release/paddock.yaml
          dist/bin/paddock manifests --image "$REGISTRY/paddock:$VERSION" --package paddock-kubefed \
            --namespace kube-federation-system >dist/release/paddock-kubefed.yaml
          (cd dist/release && sha256sum -- * >../SHA256SUMS)
          gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes dist/release/* dist/SHA256SUMS
