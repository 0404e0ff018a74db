"""Modbus/TCP for iopkit's `process` codec: one JSON request a line, and one answer for each but `end`."""

import json
import struct
import sys
from typing import Any

Json = dict[str, Any]

HEADER = struct.Struct(">HHHBB")
BEFORE_UNIT = 6
EXCEPTION = 0x80


def decode(sender: str, data: bytes) -> Json:
    if len(data) < HEADER.size:
        return {"need": HEADER.size}
    transaction, protocol, counted, unit, function = HEADER.unpack_from(data)
    length = BEFORE_UNIT + counted
    if protocol != 0 or length < HEADER.size:
        return {"name": "malformed"}
    if len(data) < length:
        return {"need": length}
    name = "REQUEST" if sender == "client" else "EXCEPTION" if function & EXCEPTION else "RESPONSE"
    fields = {"transaction": transaction, "unit": unit, "function": function & ~EXCEPTION}
    return {"length": length, "name": name, "fields": fields | {"data": data[HEADER.size : length].hex()}}


def encode(name: str, fields: Json) -> Json:
    data = bytes.fromhex(fields["data"])
    function = fields["function"] | (EXCEPTION if name == "EXCEPTION" else 0)
    counted = HEADER.size - BEFORE_UNIT + len(data)
    return {"hex": (HEADER.pack(fields["transaction"], 0, counted, fields["unit"], function) + data).hex()}


for line in sys.stdin:
    request = json.loads(line)
    if request["op"] == "decode":
        print(json.dumps(decode(request["from"], bytes.fromhex(request["hex"]))), flush=True)
    elif request["op"] == "encode":
        print(json.dumps(encode(request["name"], request["fields"])), flush=True)
