// The real Codex completes the reference server's one-prompt and two-prompt flows in both eras.
import assert from "node:assert/strict";
import { turn } from "./codex.mjs";
import { items } from "./observe.mjs";

const destinations = [{ destination_type: "api_org", destination_account_id: "org_1", display_name: "First" }];
const calls = [
  { namespace: "mcp__reference", name: "choose_openai_api_key_setup" },
  { namespace: "mcp__reference", name: "confirm_api_credit_promo_org", arguments: { destinations } },
];

for (const modern of [false, true]) {
  const env = modern ? { CODEX_MCP_PROTOCOL_VERSION: "2026-07-28" } : {};
  const reference = { command: process.env.REFERENCE_SERVER, env, default_tools_approval_mode: "approve" };
  const features = { mcp_connection_sharing: false, mcp_2026_07_28: modern };
  const [one, two] = (await turn({ features, mcp_servers: { reference } }, calls)).calls;
  const result = ({ output }) => JSON.parse(items(output)[0].text);

  assert.deepEqual([one.questions.length, two.questions.length], [1, 2]);
  // The server offers choices with `oneOf` only after 2025-06-18, which tells the eras apart.
  assert.equal("oneOf" in one.questions[0].requestedSchema.properties.setupChoice, modern);
  assert.deepEqual(result(one), { status: "selected", choice: "create" });
  assert.equal(result(two).status, "approved");
  assert.equal(result(two).link_arguments.destination_account_id, "org_1");
  console.log(`flows: Codex completes both in the ${modern ? "2026-07-28" : "initialize"} era`);
}
