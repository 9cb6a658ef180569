# A tag `vVERSION` publishes a release that `pulumi plugin install --server` can install from.
# A run started by hand builds and tries the archives, and publishes nothing.
name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  build:
    name: ${{ matrix.target }}
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        include:
          - {target: linux-amd64, runner: ubuntu-24.04}
          - {target: linux-arm64, runner: ubuntu-24.04-arm}
          - {target: darwin-amd64, runner: macos-15-intel}
          - {target: darwin-arm64, runner: macos-15}
          - {target: windows-amd64, runner: windows-2025}
    steps:
      - uses: actions/checkout@v5
        with: {persist-credentials: false}
      - uses: actions/setup-python@v6
        with: {python-version: "3.11"}
      - if: runner.os == 'Windows' # to compile Kustomize
        uses: actions/setup-go@v6
        with: {go-version: stable, cache: false}
      - uses: pulumi/actions@v6 # with no command, it only installs the CLI

      - name: Build
        run: |
          python -m pip install --editable '.[dev]'
          python release/build_self_contained.py
          echo "VERSION=$(pulumi-resource-kube --version | tr -d '\r')" >> "$GITHUB_ENV"
          python -m pip uninstall --yes pulumi-resource-kube # Pulumi would prefer this copy on PATH

      - name: Check the tag
        if: github.ref_type == 'tag'
        run: |
          [ "$GITHUB_REF_NAME" = "v$VERSION" ] || { echo "::error::The package is version $VERSION."; exit 1; }

      - name: Try the archive
        env:
          PULUMI_CONFIG_PASSPHRASE: throwaway
          TARGET: ${{ matrix.target }}
        run: |
          pulumi plugin install resource kube "$VERSION" --file "dist/pulumi-resource-kube-v$VERSION-$TARGET.tar.gz"
          cd release/trial
          pulumi login file://.
          pulumi stack init trial
          pulumi config set kube:renderYamlToDirectory rendered
          pulumi up --yes --skip-preview
          grep -r 'name: by-helm' rendered
          grep -r 'name: by-kustomize' rendered

      - uses: actions/upload-artifact@v5
        with:
          name: ${{ matrix.target }}
          path: dist/*-${{ matrix.target }}.tar.gz
          if-no-files-found: error
      - if: matrix.target == 'linux-amd64'
        uses: actions/upload-artifact@v5
        with:
          name: any-platform
          path: |
            dist/*
            !dist/*-${{ matrix.target }}.tar.gz

  publish:
    if: github.event_name == 'push'
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v6
        with: {merge-multiple: true}
      - name: Publish
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          sha256sum -- *.tar.gz *.whl > SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --verify-tag --generate-notes -- *
