name: @NAME@

# Fill these in. mcp-assay has no published package, so it is built once and then cached.
env:
  MCP_ASSAY_GIT: "" # the URL from which you cloned mcp-assay
  MCP_ASSAY_REV: "" # the commit to build, as `git rev-parse HEAD` prints it there

on:
  push:
  pull_request:
  schedule:
    - cron: "43 3 * * *"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  check:
    if: github.event_name != 'schedule'
    runs-on: ubuntu-latest
    timeout-minutes: 40
    steps:
@SET_UP@
      - name: Check the server
@FOLDER@
        run: >-
          mcp-assay check
          --report "markdown=$GITHUB_STEP_SUMMARY" --report html=assay-findings/report.html
      - uses: actions/upload-artifact@v4
        if: failure()
        with:
          name: assay-findings-${{ github.run_attempt }}
          path: @FINDINGS@

  fuzz:
    if: github.event_name == 'schedule' || github.event_name == 'workflow_dispatch'
    runs-on: ubuntu-latest
    timeout-minutes: 40
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4]
    steps:
@SET_UP@
      # A cache entry cannot be changed, so each run restores the latest and saves its own.
      - name: Restore the corpus
        id: corpus
        uses: actions/cache/restore@v4
        with:
          path: ${{ runner.temp }}/assay-corpus
          key: @NAME@.corpus-${{ matrix.shard }}-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: @NAME@.corpus-${{ matrix.shard }}-
      - name: Fuzz the server
@FOLDER@
        env:
          SHARD: ${{ matrix.shard }}/${{ strategy.job-total }}
        run: >-
          mcp-assay fuzz --time 5m --shard "$SHARD" --seed "$GITHUB_RUN_ID"
          --corpus "$RUNNER_TEMP/assay-corpus"
          --report "markdown=$GITHUB_STEP_SUMMARY" --report html=assay-findings/report.html
      - name: Save the corpus
        if: ${{ !cancelled() && steps.corpus.outcome == 'success' }}
        uses: actions/cache/save@v4
        with:
          path: ${{ runner.temp }}/assay-corpus
          key: ${{ steps.corpus.outputs.cache-primary-key }}
      - uses: actions/upload-artifact@v4
        if: failure()
        with:
          name: assay-findings-shard-${{ matrix.shard }}-${{ github.run_attempt }}
          path: @FINDINGS@
