"""Names that only the course secret can link to people, or to their names on another board."""

import base64
import hmac
import json
from collections.abc import Iterable

_COLOURS = """Amber Azure Bronze Cedar Cobalt Copper Coral Crimson Cyan Emerald Golden Hazel Indigo
Ivory Jade Lilac Lime Maple Mint Ochre Olive Opal Pearl Plum Ruby Saffron Sage Scarlet Silver Slate
Teal Violet""".split()  # noqa: SIM905
_ANIMALS = """Badger Bison Crane Dolphin Eagle Egret Falcon Finch Fox Gazelle Gecko Hare Heron Ibis
Jaguar Kestrel Koala Lark Lynx Marten Orca Osprey Otter Owl Panda Penguin Puffin Raven Robin Swift
Tiger Wren""".split()  # noqa: SIM905


def pseudonym(secret: bytes, assignment: str, exercise: str, members: Iterable[str]) -> str:
    label = json.dumps(["pseudonym", assignment, exercise, sorted(members)])
    key = hmac.digest(secret, label.encode(), "sha256")
    tag = base64.b16encode(key[2:4]).decode()
    return f"{_COLOURS[key[0] % len(_COLOURS)]} {_ANIMALS[key[1] % len(_ANIMALS)]} {tag}"
