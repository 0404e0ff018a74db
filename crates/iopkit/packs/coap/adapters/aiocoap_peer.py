"""The aiocoap client or server: aiocoap_peer.py client|server HOST PORT [OWN_HOST]."""

import asyncio
import sys
from typing import Any

import aiocoap.resource
import aiocoap.transports.udp6
from aiocoap import Code, Context, Message, Reliable, Unreliable
from aiocoap.error import Error
from iopkit_adapter import Fields, Handler, Unsupported, emit, no_stimuli, serve

party, host, port = sys.argv[1:4]
tasks: list[asyncio.Task[Any]] = []


class ExampleData(aiocoap.resource.Resource):
    payload = b"example"

    async def render_get(self, request: Message) -> Message:
        return Message(code=Code.CONTENT, payload=self.payload, content_format=0)

    async def render_put(self, request: Message) -> Message:
        self.payload = request.payload
        return Message(code=Code.CHANGED)


class Index(aiocoap.resource.Resource):
    async def render_get(self, request: Message) -> Message:
        return Message(code=Code.CONTENT, payload=b"index", content_format=0)


class Slow(aiocoap.resource.Resource):
    async def render_get(self, request: Message) -> Message:
        await asyncio.sleep(0.3)
        return Message(code=Code.CONTENT, payload=b"done")


class Counter(aiocoap.resource.Resource):
    """Counts its writes, so that a request that is carried out twice shows."""

    writes = 0

    async def render_get(self, request: Message) -> Message:
        return Message(
            code=Code.CONTENT if self.writes else Code.NOT_FOUND, payload=str(self.writes).encode()
        )

    async def render_post(self, request: Message) -> Message:
        self.writes += 1
        return Message(
            code=Code.CREATED if self.writes == 1 else Code.CHANGED, payload=str(self.writes).encode()
        )

    render_put = render_post

    async def render_delete(self, request: Message) -> Message:
        self.writes = 0
        return Message(code=Code.DELETED)


async def bind(site: aiocoap.resource.Site | None, host: str, port: int) -> Context:
    """Without a list of transports aiocoap would open TCP and TLS ports too."""
    address = host if ":" in host else f"::ffff:{host}"
    return await Context.create_server_context(site, bind=(address, port), transports=["udp6"])


async def ask(context: Context, request: Message) -> None:
    try:
        response = await context.request(request).response
    except Error as error:
        print(repr(error), file=sys.stderr)
        emit("failed")
        return
    code = response.code.class_ * 100 + (response.code & 31)
    emit("response", code=code, payload=response.payload.decode(errors="replace"))


async def start_client() -> Handler:
    context = await bind(None, sys.argv[4], 0)

    async def handle(event: str, fields: Fields) -> None:
        if event != "request":
            raise Unsupported(f"it takes no stimulus such as {event}")
        request = Message(
            code=Code[fields["method"]],
            uri=f"coap://{host}:{port}{fields['path']}",
            payload=(fields["payload"] or "").encode(),
            transport_tuning=Reliable() if fields["confirmable"] else Unreliable(),
        )
        tasks.append(asyncio.create_task(ask(context, request)))

    return handle


async def start_server() -> Handler:
    site = aiocoap.resource.Site()
    site.add_resource(["example_data"], ExampleData())
    site.add_resource([], Index())
    site.add_resource(["async"], Slow())
    site.add_resource(["new"], Counter())
    await bind(site, host, int(port))
    return no_stimuli


serve(start_client if party == "client" else start_server)
