"""A protected server on the official Python SDK: PORT ISSUER jwt|introspection [CHECK-TO-SKIP]."""

import json
import sys
from typing import Any
from urllib.parse import urlencode
from urllib.request import urlopen

import jwt
from mcp.server.auth.provider import AccessToken
from mcp.server.auth.settings import AuthSettings
from mcp.server.mcpserver import MCPServer

port, issuer, way, *skipped = sys.argv[1:]
keys = jwt.PyJWKClient(f"{issuer}/jwks")


def claims_of(token: str) -> dict[str, Any] | None:
    if way == "introspection":
        with urlopen(f"{issuer}/introspect", urlencode({"token": token}).encode()) as response:
            answer: dict[str, Any] = json.load(response)
        return answer if answer["active"] else None
    try:
        key = keys.get_signing_key_from_jwt(token)
        checks_expiry = "expiry" not in skipped
        # The SDK checks the audience.
        return jwt.decode(token, key, ["RS256"], {"verify_aud": False, "verify_exp": checks_expiry}, issuer=issuer)
    except jwt.PyJWTError:
        return None


class Verifier:
    async def verify_token(self, token: str) -> AccessToken | None:
        if (claims := claims_of(token)) is None:
            return None
        client, user, scopes = claims["client_id"], claims["sub"], claims["scope"].split()
        return AccessToken(token=token, client_id=client, subject=user, scopes=scopes, resource=claims.get("aud"))


settings = {
    "issuer_url": issuer,
    "resource_server_url": f"http://127.0.0.1:{port}/mcp",
    "validate_token_resource": "audience" not in skipped,
    "scopes_supported": ["notes"],
    "required_scopes": [] if "scope" in skipped else ["notes"],
}
server = MCPServer("protected-python", token_verifier=Verifier(), auth=AuthSettings.model_validate(settings))


@server.tool()
def status() -> str:
    """Says how it is."""
    return "Fine."


server.run(transport="streamable-http", host="127.0.0.1", port=int(port))
