"""A server on the official Python SDK, whose built-in protection seals every request state."""

import json
import time
import uuid
from typing import Annotated, Literal

from mcp.server.mcpserver import Context, Elicit, MCPServer, Resolve
from mcp_types import (
    ElicitRequest,
    ElicitRequestFormParams,
    ElicitResult,
    InputRequiredResult,
    ToolAnnotations,
)
from pydantic import BaseModel

server = MCPServer("state-python")
HARMLESS = ToolAnnotations(read_only_hint=True, open_world_hint=False)


class Seat(BaseModel):
    seat: Literal["aisle", "window"]


class Terms(BaseModel):
    agree: bool


def pick_seat(flight: str) -> Elicit[Seat]:
    return Elicit(f"Which seat on {flight}?", Seat)


def show_terms(seat: Annotated[Seat, Resolve(pick_seat)]) -> Elicit[Terms]:
    return Elicit(f"The {seat.seat} seat is final. Go on?", Terms)


@server.tool(annotations=HARMLESS)
def hold_seat(
    flight: str,
    seat: Annotated[Seat, Resolve(pick_seat)],
    terms: Annotated[Terms, Resolve(show_terms)],
) -> str:
    """Asks two questions, and leaves the rounds to the SDK."""
    if not terms.agree:
        return "No seat is held."
    return f"Holding a {seat.seat} seat on {flight} as {uuid.uuid4()} since {time.time():.0f}."


@server.tool(annotations=HARMLESS)
def quote(nights: int, ctx: Context) -> str | InputRequiredResult:
    """Asks one question, and writes its own state."""
    answer = (ctx.input_responses or {}).get("terms")
    if ctx.request_state is None or not isinstance(answer, ElicitResult):
        form = ElicitRequestFormParams(message="Go on?", requested_schema=Terms.model_json_schema())
        return InputRequiredResult(
            input_requests={"terms": ElicitRequest(params=form)},
            request_state=json.dumps({"price": nights * 80}),
        )
    if answer.action != "accept" or (answer.content or {}).get("agree") is not True:
        return "Maybe later."
    return f"The price is {json.loads(ctx.request_state)['price']}."


server.run()
