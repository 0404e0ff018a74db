#!/usr/bin/env python3
"""Write irregular models to compare: irregular.py SHAPE STATES DIR [SEED].

random      9 edges a state to random states, over 12 labels, 1 in 12 of them internal
labels      the same over 5,000 labels
tangled     the same over 2 labels, so that it is heavily nondeterministic
local       edges to nearby states only, so that differences spread slowly
internal    long chains of internal steps
redundant   32 copies of each state of a smaller random model, wired to one another at random
line        one long path, with a state that leads to every state on it

Each gets spec.aut, a renumbered impl.aut, and mutant.aut, which has one wrong output.
"""

import random
import sys
from pathlib import Path

from families import Edges, aut

DEGREE = 9


def alphabet(size: int) -> list[str]:
    return [f"p{'?!'[n % 2]}m{n}" for n in range(size)]


def scattered(states: int, labels: list[str], rng: random.Random, reach: int) -> Edges:
    """Each state's first edge leads to the next state, so that all are reachable."""
    return [
        (state, rng.choice(labels), (state + (rng.randint(-reach, reach) if n else 1)) % states)
        for state in range(states)
        for n in range(DEGREE)
    ]


def model(shape: str, states: int, rng: random.Random) -> Edges:
    usual = alphabet(11) + ["tau"]
    if shape == "internal":
        chains: Edges = [(state, "tau", state + 1) for state in range(states - 1) if state % 64 < 63]
        return chains + scattered(states, alphabet(11), rng, states)
    if shape == "redundant":
        small = max(states // 32, 1)
        return [
            ((source, copy), label, (target, rng.randrange(32)))
            for source, label, target in scattered(small, usual, rng, small)
            for copy in range(32)
        ]
    if shape == "line":
        hub: Edges = [("hub", "p?jump", state) for state in range(states)]
        return hub + [(state, "p!step", state + 1) for state in range(states)]
    labels = {"random": usual, "local": usual, "labels": alphabet(5000), "tangled": alphabet(2)}[shape]
    return scattered(states, labels, rng, 8 if shape == "local" else states)


def main(shape: str, states: str, out: str, seed: str = "1") -> None:
    folder, rng = Path(out), random.Random(seed)
    folder.mkdir(parents=True, exist_ok=True)
    edges = model(shape, int(states), rng)
    (folder / "spec.aut").write_text(aut(edges))
    (folder / "impl.aut").write_text(aut(edges, rng))
    place = rng.randrange(len(edges))
    edges[place] = (edges[place][0], "p!wrong", edges[place][2])
    (folder / "mutant.aut").write_text(aut(edges, rng))


if __name__ == "__main__":
    main(*sys.argv[1:]) if len(sys.argv) > 3 else sys.exit(__doc__)
