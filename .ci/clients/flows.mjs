// Takes the official TypeScript client through the three confirmation tools.
// Usage: node flows.mjs SERVER_PROGRAM URL
import assert from "node:assert/strict";
import { realpathSync } from "node:fs";
import { join } from "node:path";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";

const [command, url] = process.argv.slice(2);
const workspacePath = realpathSync(".");
const answers = {
  setupChoice: "create",
  targetPath: "chosen.env",
  destination_account_id: "org-b",
  acknowledged: true,
};
const transports = {
  stdio: () => new StdioClientTransport({ command }),
  http: () => new StreamableHTTPClientTransport(new URL(url)),
};

async function runFlows(client) {
  let action = "accept";
  client.setRequestHandler("elicitation/create", ({ params }) => {
    const [field] = params.requestedSchema.required;
    return action === "accept" ? { action, content: { [field]: answers[field] } } : { action };
  });
  const call = async (name, args) =>
    (await client.callTool({ name, arguments: args })).structuredContent;

  assert.equal((await client.listTools()).tools.length, 3);
  assert.deepEqual(await call("choose_openai_api_key_setup", {}), {
    status: "selected",
    choice: "create",
  });
  const place = { workspacePath, targetPath: ".env" };
  assert.deepEqual(await call("confirm_openai_api_key_local_destination", place), {
    status: "approved",
    workspacePath,
    targetPath: join(workspacePath, "chosen.env"),
    envName: "OPENAI_API_KEY",
  });
  const destinations = ["org-a", "org-b"].map((id) => ({
    destination_type: "api_org",
    destination_account_id: id,
    display_name: id,
  }));
  const { link_arguments } = await call("confirm_api_credit_promo_org", { destinations });
  assert.equal(link_arguments.destination_account_id, "org-b");
  assert.match(link_arguments.operation_id, /^[0-9a-f-]{36}$/);

  action = "decline";
  assert.deepEqual(await call("confirm_api_credit_promo_org", { destinations }), {
    status: "not_approved",
  });
}

for (const [name, transport] of Object.entries(transports)) {
  for (const [mode, revision] of [["legacy", "2025-11-25"], ["auto", "2026-07-28"]]) {
    const client = new Client(
      { name: "flows", version: "1" },
      { capabilities: { elicitation: { form: {} } }, versionNegotiation: { mode } },
    );
    await client.connect(transport());
    assert.equal(client.getNegotiatedProtocolVersion(), revision);
    await runFlows(client);
    await client.close();
    console.log(`ok ${name} ${revision}`);
  }
}
