"""A protected server on the Python SDK. It takes a port and an issuer."""

import sys

import jwt
from mcp.server.auth.middleware.auth_context import get_access_token
from mcp.server.auth.provider import AccessToken
from mcp.server.auth.settings import AuthSettings
from mcp.server.mcpserver import MCPServer
from mcp.types import ToolAnnotations

port, issuer = sys.argv[1:]
url = f"http://127.0.0.1:{port}/mcp"
keys = jwt.PyJWKClient(f"{issuer}/jwks")


class Verifier:
    async def verify_token(self, token: str) -> AccessToken | None:
        try:
            claims = jwt.decode(token, keys.get_signing_key_from_jwt(token), ["RS256"], issuer=issuer, audience=url)
        except jwt.PyJWTError:
            return None
        scopes = claims.get("scope", "").split()
        return AccessToken(token=token, client_id=claims["client_id"], scopes=scopes, subject=claims["sub"])


settings = {"issuer_url": issuer, "resource_server_url": url, "required_scopes": ["read"]}
auth = AuthSettings.model_validate({**settings, "validate_token_resource": False})
server = MCPServer("protected", token_verifier=Verifier(), auth=auth)


@server.tool(annotations=ToolAnnotations(read_only_hint=True, open_world_hint=False))
def whoami() -> str:
    """Names the user."""
    token = get_access_token()
    return str(token and token.subject)


server.run(transport="streamable-http", host="127.0.0.1", port=int(port))
