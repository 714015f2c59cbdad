name: CI

on: [push, pull_request]

permissions:
  contents: read

jobs:
  run:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/checkout@v5
        with:
          repository: modelcontextprotocol/modelcontextprotocol
          ref: b0f60ba5409db7a6582440a7b473cc0398890f15
          sparse-checkout: schema
          path: target/specification
          persist-credentials: false
      - run: .ci/run
        env:
          MCP_SCHEMA_DIR: target/specification/schema

  test:
    strategy:
      fail-fast: false
      matrix:
        runner: [macos-latest, windows-latest]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: cargo test --locked --no-fail-fast
