name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  build:
    strategy:
      matrix:
        include:
          - { runner: ubuntu-24.04, target: x86_64-unknown-linux-gnu, platform: linux-x64 }
          - { runner: ubuntu-24.04-arm, target: aarch64-unknown-linux-gnu, platform: linux-arm64 }
          - { runner: macos-latest, target: aarch64-apple-darwin, platform: darwin-arm64 }
          - { runner: macos-15-intel, target: x86_64-apple-darwin, platform: darwin-x64 }
          - { runner: windows-latest, target: x86_64-pc-windows-msvc, platform: win32-x64 }
    runs-on: ${{ matrix.runner }}
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v5
      # On Linux this builds in a container with an old C library, so the binaries run on older systems.
      - uses: PyO3/maturin-action@v1
        with:
          target: ${{ matrix.target }}
          manylinux: "2_28"
          args: --release --out dist/wheels --manifest-path harness/Cargo.toml
      - uses: PyO3/maturin-action@v1
        with:
          target: ${{ matrix.target }}
          manylinux: "2_28"
          args: --release --out dist/wheels --manifest-path reference-server/Cargo.toml
      - name: Check the reference server with the new binary
        run: |
          binary=target/${{ matrix.target }}/release/mcp-assay${{ runner.os == 'Windows' && '.exe' || '' }}
          "$binary" check --reference --strict
          mkdir -p staged/${{ matrix.platform }}
          cp "$binary" staged/${{ matrix.platform }}/
          cp -r dist/wheels staged/
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.platform }}
          path: staged

  publish:
    needs: build
    runs-on: ubuntu-24.04
    environment: release
    permissions:
      contents: write
      id-token: write
    steps:
      - uses: actions/checkout@v5
      - uses: actions/download-artifact@v4
        with:
          path: ${{ runner.temp }}/built
          merge-multiple: true
      - name: Publish the crates
        env:
          CARGO_REGISTRY_TOKEN: ${{ secrets.CARGO_REGISTRY_TOKEN }}
        run: cargo publish --locked -p mcp-assay-wire -p mcp-assay-sandbox -p mcp-assay-server -p mcp-assay
      - name: Publish the wheels
        run: pipx run uv publish --trusted-publishing always "$RUNNER_TEMP"/built/wheels/*
      - name: Publish the npm packages and the archives
        working-directory: ${{ runner.temp }}/built
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
          NPM_TOKEN: ${{ secrets.NPM_TOKEN }}
        run: |
          version=${GITHUB_REF_NAME#v}
          builds=()
          for binary in ./*-*/mcp-assay*; do
            builds+=("$(basename "$(dirname "$binary")")=$binary")
          done
          "$GITHUB_WORKSPACE/action/pack" "$version" "$(git -C "$GITHUB_WORKSPACE" rev-parse HEAD)" archives "${builds[@]}"
          node "$GITHUB_WORKSPACE/harness/npm/pack.mjs" "$version" npm "${builds[@]}"
          npm config set "$(npm config get registry | cut -d: -f2-):_authToken" "$NPM_TOKEN"
          for package in npm/mcp-assay-*-*-*.tgz "npm/mcp-assay-$version.tgz"; do npm publish "./$package"; done
          gh release create "$GITHUB_REF_NAME" --generate-notes archives/*
