name: mcp-assay
description: Test an MCP server, and put the findings in the job summary

inputs:
  command:
    description: The command of mcp-assay to run, which is `check`, `fuzz`, `replay` or `diff`
    default: check
  run:
    description: >-
      What follows the command, as a shell line, such as `--strict -- node server.js`.
      Without a server in it, the one in assay.toml is tested.
    default: ""
  working-directory:
    description: Where to run it
    default: .
  reports:
    description: The folder for the reports and for the transcripts of findings
    default: assay-findings

outputs:
  sarif:
    description: The path of the SARIF report, also if the run failed. It is empty if the run could not be completed.
    value: ${{ steps.run.outputs.sarif }}

runs:
  using: composite
  steps:
    - name: Install mcp-assay
      shell: bash
      # These two are right only in `env`, and empty for an action in the checkout.
      env:
        ASSAY_RELEASES: ${{ github.server_url }}/${{ github.action_repository }}/releases/download
        ASSAY_REF: ${{ github.action_ref }}
      run: bash "$GITHUB_ACTION_PATH/action/install"
    - name: Test the server
      id: run
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        ASSAY_COMMAND: ${{ inputs.command }}
        ASSAY_ARGUMENTS: ${{ inputs.run }}
        ASSAY_REPORTS: ${{ inputs.reports }}
      run: bash "$GITHUB_ACTION_PATH/action/run"
