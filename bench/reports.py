"""Saved results of any size, from which `iopkit merge` makes a report, and an editor's session on a large file."""

import json
from pathlib import Path
from typing import Any

Json = dict[str, Any]
IMPLEMENTATIONS = 5


def fault(number: int, events: int) -> Json:
    parties = ["client", "server"]
    chart = [
        {
            "from": parties[n % 2],
            "to": parties[1 - n % 2],
            "message": ["REQUEST", "REPLY"][n % 2],
            "fields": [["id", str(n // 2)], ["text", '"<a> & b"']],
            "seconds": n / 1000,
            "position": n + 1,
            "offending": n == events - 1,
        }
        for n in range(events)
    ]
    clause, name = f"clause {number}", f"s{number % IMPLEMENTATIONS}"
    excerpt = [[line, f"    Owed -> Idle: net!REPLY {{ id }} must // {line}"] for line in range(8, 13)]
    entry = {
        "name": f"{name} (server)",
        "outcome": "fail",
        "message": "server sent a REPLY that nobody asked for",
        "party": "server",
        "clause": clause,
        "allowed": ["net!close"],
        "chart": chart,
        "locations": [{"file": "spec.iop", "line": 10, "label": "", "excerpt": excerpt}],
        "details": [],
        "replay": ["iopkit", "replay", f"faults/{number}.json"],
    }
    identity = {"implementation": name, "party": "server", "clause": clause, "is_warning": False}
    return {"id": identity, "repeats": True, "stimuli": 1, "entry": entry}


def write_results(path: Path, runs: int, events: int) -> None:
    """Of every ten runs two fail, on one fault whose chart has so many events."""
    faults = [fault(number, events) for number in range(runs // 10)]
    made = [
        {
            "test": f"test_{n}",
            "cast": [["client", f"c{n % 3}"], ["server", f"s{n // 10 % IMPLEMENTATIONS}"]],
            "outcome": "pass",
            "faults": [faults[n // 10]["id"]] if n % 10 < 2 else [],
            "seconds": 0.02,
        }
        for n in range(runs)
    ]
    results = {
        "format": "iopkit-results",
        "version": 1,
        "planned": runs,
        "is_interrupted": False,
        "runs": made,
        "faults": faults,
        "waivers": [],
        "clauses": {found["id"]["clause"]: True for found in faults},
        "notes": [],
    }
    path.write_text(json.dumps(results))


def write_session(path: Path, machines: int, edits: int) -> None:
    """Opens a role of so many machines, and after each edit asks what the word at one place is."""
    messages = "".join(f"message ASK{n}, TELL{n} {{ id: int }}\n" for n in range(machines))
    machine = "  machine M{0} per id {{\n    Idle -> Owed: net?ASK{0}\n    Owed -> Idle: net!TELL{0}\n  }}\n"
    text = f"{messages}role Server {{\n  lower net\n{''.join(map(machine.format, range(machines)))}}}\n"
    document = {"uri": "untitled:large.iop"}
    place = {"textDocument": document, "position": {"line": machines + 3, "character": 23}}
    session: list[Json] = [
        {"method": "textDocument/didOpen", "params": {"textDocument": document | {"text": text}}}
    ]
    for edit in range(edits):
        change = {"textDocument": document, "contentChanges": [{"text": f"{text}// {edit}"}]}
        session.append({"method": "textDocument/didChange", "params": change})
        session.append({"id": edit, "method": "textDocument/hover", "params": place})
    bodies = (json.dumps(message) for message in session)
    path.write_text("".join(f"Content-Length: {len(body)}\r\n\r\n{body}" for body in bodies), newline="")
