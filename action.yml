name: mcp-assay
description: Check an MCP server, and put the findings in the job summary

inputs:
  run:
    description: What follows `mcp-assay check`, as a shell line, such as `--strict -- node server.js`
    required: true
  working-directory:
    description: Where to run it
    default: .
  reports:
    description: The folder for the reports and for the transcripts of findings
    default: assay-findings

runs:
  using: composite
  steps:
    - name: Install mcp-assay
      shell: bash
      run: command -v mcp-assay || cargo install --locked --path "$GITHUB_ACTION_PATH/harness"
    - name: Check the server
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        ARGUMENTS: ${{ inputs.run }}
        REPORTS: ${{ inputs.reports }}
      run: |
        check() {
          mcp-assay check --out "$REPORTS" --report "markdown=$GITHUB_STEP_SUMMARY" \
            --report "junit=$REPORTS/report.xml" --report "sarif=$REPORTS/report.sarif" \
            --report "html=$REPORTS/report.html" "$@"
        }
        eval "check $ARGUMENTS"
