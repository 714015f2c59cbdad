// oidc-provider with its own sign-in pages and tokens that last five seconds. `/record` tells what it issued.
import { createPublicKey } from "node:crypto";
import { Provider } from "oidc-provider";

const port = Number(process.argv[2]);
const { SHARED_SECRET, P256_KEY = "", RSA_KEY = "" } = process.env;

/** @typedef {import("oidc-provider").ClientMetadata} Client */
/** @type {(id: string, proof: Partial<Client>) => Client} */
const machine = (id, proof) => ({ client_id: id, grant_types: ["client_credentials"], response_types: [], ...proof });
/** @type {(pem: string) => Partial<Client>} */
const byKey = (pem) => ({
  token_endpoint_auth_method: "private_key_jwt",
  jwks: { keys: [createPublicKey(pem).export({ format: "jwk" })] },
});

const provider = new Provider(`http://127.0.0.1:${port}`, {
  clients: [
    machine("shared", { client_secret: SHARED_SECRET }),
    machine("p256", byKey(P256_KEY)),
    machine("rsa", byKey(RSA_KEY)),
    {
      client_id: "desk",
      client_secret: SHARED_SECRET,
      application_type: "native",
      grant_types: ["authorization_code", "refresh_token"],
      redirect_uris: ["http://127.0.0.1/callback"],
    },
  ],
  ttl: { AccessToken: 5, ClientCredentials: 5 },
  features: {
    registration: { enabled: true },
    clientCredentials: { enabled: true },
    resourceIndicators: {
      enabled: true,
      getResourceServerInfo: (_, audience) => ({ audience, scope: "read write", accessTokenFormat: "jwt" }),
    },
  },
});

/** @type {{grant: unknown, body: unknown}[]} */
const record = [];
provider.on("grant.success", (context) => record.push({ grant: context.oidc.params?.grant_type, body: context.body }));
provider.use(async (context, next) => {
  if (context.path === "/record") context.body = record;
  else await next();
});
provider.listen(port, "127.0.0.1");
