"""The amqtt client: amqtt_client.py HOST PORT."""

import asyncio
import sys
from collections.abc import Coroutine
from typing import Any

from amqtt.client import MQTTClient
from iopkit_adapter import UNKNOWN, Fields, Handler, Unsupported, emit, serve

CLOSING_SECONDS = 0.5
"""How long a connection that has just been closed may take to notice."""

connections: dict[int, MQTTClient] = {}
sessions: dict[str, tuple[int, asyncio.Task[Any]]] = {}
"""By client id: the last connection of a lasting session, and the task that ends with it."""
tasks: list[asyncio.Task[Any]] = []


def spawn(work: Coroutine[Any, Any, Any]) -> asyncio.Task[Any]:
    """amqtt's calls return only once they are acknowledged, and the next stimulus must not wait for that."""
    tasks.append(asyncio.create_task(work))
    return tasks[-1]


async def converse(conn: int, client: MQTTClient, connecting: Coroutine[Any, Any, int]) -> None:
    await connecting
    emit("connected", conn=conn, session_present=UNKNOWN)
    while message := await client.deliver_message():
        payload = bytes(message.data).decode(errors="replace")
        emit(
            "message", conn=conn, topic=message.topic, payload=payload, qos=message.qos, retain=message.retain
        )


async def connect(fields: Fields) -> None:
    config = {
        "keep_alive": fields["keep_alive"],
        "ping_delay": 0,
        "auto_reconnect": False,
        "reconnect_retries": 0,
    }
    if fields["will"]:
        config["will"] = {key: fields[f"will_{key}"] for key in ("topic", "qos", "retain")}
        config["will"]["message"] = fields["will_payload"]
    client = MQTTClient(fields["client"], config)
    earlier = sessions.pop(fields["client"], None)
    if earlier and not fields["clean"] and (await asyncio.wait([earlier[1]], timeout=CLOSING_SECONDS))[0]:
        wanted, client = client.config, connections.pop(earlier[0])
        if (wanted.keep_alive, wanted.will) != (client.config.keep_alive, client.config.will):
            raise Unsupported("it resumes a session only with the same keep-alive and will")
        connecting = client.reconnect()
    else:
        connecting = client.connect(f"mqtt://{sys.argv[1]}:{sys.argv[2]}", cleansession=fields["clean"])
    connections[fields["conn"]] = client
    task = spawn(converse(fields["conn"], client, connecting))
    if not fields["clean"]:
        sessions[fields["client"]] = (fields["conn"], task)


async def handle(event: str, fields: Fields) -> None:
    if event == "connect":
        await connect(fields)
        return
    client = connections[fields["conn"]]
    if event == "subscribe":
        spawn(client.subscribe([(fields["filter"], fields["qos"])]))
    elif event == "unsubscribe":
        spawn(client.unsubscribe([fields["filter"]]))
    elif event == "publish":
        spawn(client.publish(fields["topic"], fields["payload"].encode(), fields["qos"], fields["retain"]))
    elif event == "disconnect":
        spawn(client.disconnect())
    else:
        raise Unsupported(f"it takes no stimulus such as {event}")


async def start() -> Handler:
    return handle


serve(start)
