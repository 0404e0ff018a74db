"""The adapter's side of iopkit's JSON-lines protocol, for adapters written in Python."""

import asyncio
import json
import os
import sys
import traceback
from collections.abc import Awaitable, Callable
from typing import Any, NoReturn

Fields = dict[str, Any]
Handler = Callable[[str, Fields], Awaitable[None]]

UNKNOWN: Fields = {}
"""A field's value that the implementation does not reveal."""

_RESET_STATUS = 75


class Unsupported(Exception):
    """The implementation has no way to do what a stimulus asks."""


def _say(**line: Any) -> None:
    os.write(sys.stdout.fileno(), (json.dumps(line) + "\n").encode())


def emit(event: str, **fields: Any) -> None:
    """Reports a response. Any thread may call it."""
    _say(event=event, fields=fields)


async def no_stimuli(event: str, _: Fields) -> None:
    raise Unsupported(f"it takes no stimulus such as {event}")


async def _session(start: Callable[[], Awaitable[Handler]]) -> NoReturn:
    lines = asyncio.StreamReader(limit=1 << 28)
    await asyncio.get_running_loop().connect_read_pipe(lambda: asyncio.StreamReaderProtocol(lines), sys.stdin)
    handle = await start()
    _say(control="ready", resettable=True)
    async for text in lines:
        line = json.loads(text)
        if line.get("control") == "reset":
            os._exit(_RESET_STATUS)
        try:
            await handle(line["event"], line["fields"])
        except Unsupported as reason:
            _say(control="unsupported", reason=str(reason))
        except Exception as error:  # noqa: BLE001
            traceback.print_exc()
            _say(control="error", reason=repr(error))
    os._exit(0)


def serve(start: Callable[[], Awaitable[Handler]]) -> None:
    """Runs each test in a new fork, which shares no state with the last and imports nothing again."""
    while (child := os.fork()) != 0:
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        if status != _RESET_STATUS:
            sys.exit(status if status >= 0 else 128 - status)
    asyncio.run(_session(start))
