"""The Eclipse Paho client: paho_client.py HOST PORT."""

import sys
import threading
from typing import Any

from iopkit_adapter import Fields, Handler, Unsupported, emit, serve
from paho.mqtt.client import Client, ConnectFlags, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.reasoncodes import ReasonCode

CLOSING_SECONDS = 0.5
"""How long a connection that has just been closed may take to notice."""

connections: dict[int, Client] = {}
sessions: dict[str, tuple[int, threading.Thread | None]] = {}
"""By client id: the last connection of a lasting session, whose Client holds the unacknowledged messages."""


def on_connect(_: Client, conn: int, flags: ConnectFlags, reason: ReasonCode, __: Any) -> None:
    if not reason.is_failure:
        emit("connected", conn=conn, session_present=flags.session_present)


def on_message(_: Client, conn: int, message: MQTTMessage) -> None:
    payload = message.payload.decode(errors="replace")
    emit("message", conn=conn, topic=message.topic, payload=payload, qos=message.qos, retain=message.retain)


def has_ended(loop: threading.Thread | None) -> bool:
    if loop:
        loop.join(CLOSING_SECONDS)
    return not (loop and loop.is_alive())


def connect(fields: Fields) -> None:
    earlier = sessions.pop(fields["client"], None)
    if earlier and not fields["clean"] and has_ended(earlier[1]):
        client = connections.pop(earlier[0])
    else:
        client = Client(
            CallbackAPIVersion.VERSION2, fields["client"], fields["clean"], reconnect_on_failure=False
        )
        client.on_connect = on_connect
        client.on_message = on_message
    client.user_data_set(fields["conn"])
    client.will_clear()
    if fields["will"]:
        client.will_set(
            fields["will_topic"], fields["will_payload"], fields["will_qos"], fields["will_retain"]
        )
    client.connect(sys.argv[1], int(sys.argv[2]), fields["keep_alive"])
    connections[fields["conn"]] = client
    others = threading.enumerate()
    client.loop_start()
    # Paho does not hand out its thread, which ends with the connection.
    loop = next(thread for thread in [*threading.enumerate(), None] if thread not in others)
    if not fields["clean"]:
        sessions[fields["client"]] = (fields["conn"], loop)


async def handle(event: str, fields: Fields) -> None:
    try:
        if event == "connect":
            connect(fields)
        elif event == "subscribe":
            connections[fields["conn"]].subscribe(fields["filter"], fields["qos"])
        elif event == "unsubscribe":
            connections[fields["conn"]].unsubscribe(fields["filter"])
        elif event == "publish":
            connections[fields["conn"]].publish(
                fields["topic"], fields["payload"], fields["qos"], fields["retain"]
            )
        elif event == "disconnect":
            connections[fields["conn"]].disconnect()
        else:
            raise Unsupported(f"it takes no stimulus such as {event}")
    except ValueError as refusal:
        raise Unsupported(refusal) from refusal


async def start() -> Handler:
    return handle


serve(start)
