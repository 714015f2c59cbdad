name: Nightly

on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:

permissions:
  contents: read

# Two runs at once would each carry on the corpus without the other's additions.
concurrency: nightly-fuzzing

jobs:
  fuzz:
    runs-on: ubuntu-latest
    timeout-minutes: 120
    strategy:
      fail-fast: false
      matrix:
        kind: [guided, black-box]
        shard: [1, 2, 3, 4]
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false

      # A cache entry cannot be changed, so each run saves its own and restores the latest.
      - name: Restore the corpus
        id: corpus
        if: matrix.kind == 'guided'
        uses: actions/cache/restore@v4
        with:
          path: fuzz/corpus
          key: corpus-${{ matrix.shard }}-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: corpus-${{ matrix.shard }}-

      - run: .ci/nightly ${{ matrix.kind }} ${{ matrix.shard }}/4 1800
        env:
          FUZZ_SEED: ${{ github.run_id }}

      - name: Save the corpus
        if: ${{ !cancelled() && matrix.kind == 'guided' }}
        uses: actions/cache/save@v4
        with:
          path: fuzz/corpus
          key: ${{ steps.corpus.outputs.cache-primary-key }}

      - name: Upload the findings
        if: failure()
        uses: actions/upload-artifact@v4
        with:
          name: findings-${{ matrix.kind }}-${{ matrix.shard }}-${{ github.run_attempt }}
          path: |
            fuzz/artifacts
            assay-findings

  faults:
    runs-on: ubuntu-latest
    timeout-minutes: 120
    strategy:
      fail-fast: false
      matrix:
        part: [alone, corpus, seeds]
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: .ci/faults ${{ matrix.part }}

  oauth:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: .ci/oauth

  agents:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        include:
          - { node: 20, python: "3.10" }
          - { node: 22, python: "3.11" }
          - { node: 24, python: "3.13" }
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-node@v5
        with:
          node-version: ${{ matrix.node }}
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - run: .ci/agents/run

  codex:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: .ci/codex/run

  token-checks:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: .ci/token-checks

  tool-bugs:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: .ci/tool-bugs --seeds 20 --replay

  compare:
    runs-on: ubuntu-latest
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: .ci/compare/run

  action:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: ./
        with:
          run: --reference --strict
