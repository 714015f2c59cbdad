      - uses: actions/cache@v4
        id: installed
        with:
          path: ~/.cargo/bin/mcp-assay
          key: mcp-assay-${{ runner.os }}-${{ runner.arch }}-${{ env.MCP_ASSAY_REV }}
      # Before the checkout, whose files could choose another Rust toolchain.
      - name: Install mcp-assay
        if: steps.installed.outputs.cache-hit != 'true'
        run: >-
          cargo install --locked mcp-assay
          --git "${MCP_ASSAY_GIT:?set it at the top of this workflow}"
          --rev "${MCP_ASSAY_REV:?set it at the top of this workflow}"
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
