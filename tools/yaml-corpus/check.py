"""Set, add and remove at every place of every YAML file under a folder, and check the outcome with PyYAML.

    python3 tools/yaml-corpus/check.py FOLDER [--binary bin/keelson]

Each edit runs the real binary in check mode, so no file is changed. An edit passes if PyYAML reads the new text as
the intended data, and every byte that differs lies within the edited entry, as PyYAML's own marks place it.
"""

from __future__ import annotations

import argparse
import collections
import gc
import json
import os
import re
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import yaml

NEW_KEY = "added key"
VALUES = ["new", {"k": ["yes", 1], "text": "one\ntwo\n"}, "a: b #c", 12345678901234567890123]
REMOVED = object()
Steps = tuple[Any, ...]


@dataclass
class Node:
    """What PyYAML's events say of a value. Nodes are equal if their data, order, tags, anchors and aliases are."""

    kind: str
    anchor: str | None
    tag: str | None = None
    text: str = ""
    items: list[Node] = field(default_factory=list)  # a map's keys and values by turns
    block: bool = field(default=False, compare=False)
    start: int = field(default=0, compare=False)
    end: int = field(default=0, compare=False)


def parse(text: str) -> list[Node]:
    loader, stack = yaml.CSafeLoader(text), [Node("stream", None)]
    for event in iter(loader.get_event, None):
        if isinstance(event, yaml.CollectionEndEvent):
            node = stack.pop()
            # The mark of a block collection runs on over the comments after it.
            node.end = node.items[-1].end if node.block else event.end_mark.index
            if stack[-1].kind == "map" and len(stack[-1].items) % 2:  # a key, as in {{ x }}, is named by its text
                node.text = text[node.start : node.end]
        elif isinstance(event, yaml.NodeEvent):
            node = Node("alias", event.anchor, start=event.start_mark.index, end=event.end_mark.index)
            stack[-1].items.append(node)
            if isinstance(event, yaml.ScalarEvent):
                node.kind, node.text, node.block = "scalar", event.value, event.style in ("|", ">")
                node.tag = event.tag or loader.resolve(yaml.ScalarNode, event.value, event.implicit)
            elif isinstance(event, yaml.CollectionStartEvent):
                node.kind = "map" if isinstance(event, yaml.MappingStartEvent) else "list"
                node.tag, node.block = event.tag, not event.flow_style
                stack.append(node)
    return stack[0].items


@dataclass
class Edit:
    kind: str
    steps: Steps
    value: Any
    start: int  # the text before start and after end must stay
    end: int
    inserts_only: bool = False


def children(node: Node) -> list[tuple[Any, Node, Node]]:
    """The step to each child, the node that its entry starts with, and the child."""
    if node.kind == "map":
        return [(key.text, key, value) for key, value in zip(node.items[::2], node.items[1::2])]
    return [(i, item, item) for i, item in enumerate(node.items)]


def line_end(text: str, index: int) -> int:
    return text.find("\n", max(index - 1, 0)) + 1 or len(text)


def edits_of(text: str, node: Node, steps: Steps, opening: int) -> Iterator[Edit]:
    """Opening is the end of the key or dash that introduces node."""
    entries, start, end = children(node), node.start, node.end
    if node.kind in ("map", "list"):
        step = NEW_KEY if node.kind == "map" else len(entries)
        after = entries[-1][2].end - 1 if entries else opening
        inserts_only = bool(entries) and (node.block or "\n" not in text[start:end])  # else a comma is added too
        yield Edit("add", (*steps, step), VALUES[start % len(VALUES)], after, line_end(text, end), inserts_only)
    elif not node.block and start < end:
        yield Edit("set", steps, VALUES[0], start, end)
    yield Edit("set", steps, VALUES[1], opening, line_end(text, end))
    for step, first, child in entries:
        begin = text.rfind("-", 0, first.start) if node.kind == "list" and node.block else first.start
        if node.block:
            line = text.rfind("\n", 0, begin) if len(entries) > 1 else opening
            stop = line_end(text, child.end)
            if text[line + 1 : begin].strip():  # the next entry moves up beside the dash
                stop = len(text) - len(text[stop:].lstrip(" "))
            yield Edit("remove", (*steps, step), REMOVED, max(line - 1, 0), stop)
        else:
            yield Edit("remove", (*steps, step), REMOVED, start, end)
        yield from edits_of(text, child, (*steps, step), begin if first is child else first.end)


def edited(node: Node, steps: Steps, value: Any) -> Node:
    if not steps:
        new = parse(json.dumps(value))[0]
        return replace(new, anchor=None if node.kind == "alias" else node.anchor)
    items, width = node.items.copy(), 2 if node.kind == "map" else 1
    known = [step for step, _, _ in children(node)]
    if steps[0] not in known:
        items += parse(json.dumps([steps[0], value]))[0].items[-width:]
    elif value is REMOVED and len(steps) == 1:
        at = known.index(steps[0]) * width
        del items[at : at + width]
    else:
        at = known.index(steps[0]) * width + width - 1
        items[at] = edited(items[at], steps[1:], value)
    return replace(node, items=items)


def judge(binary: str, path: Path, text: str, documents: list[Node], index: int, edit: Edit) -> str:
    key = "".join(f"[{json.dumps(step, ensure_ascii=False)}]" for step in edit.steps)
    arguments = {"src": str(path), "document": index, "key": key, "content_type": "yaml"}
    arguments |= {"state": "absent"} if edit.value is REMOVED else {"value": edit.value}
    command = [binary, "yedit", "-", "--check", "--diff"]
    result = json.loads(subprocess.run(command, input=json.dumps(arguments).encode(), capture_output=True).stdout)
    if result.get("failed"):
        return f"refused: {result['msg']}"
    after = result["diff"]["after"].removeprefix("\ufeff") if result["changed"] else text
    intended = documents.copy()
    intended[index] = edited(documents[index], edit.steps, edit.value)
    if parse(after) != intended:
        return "wrong data"
    # A block scalar that ends the file with no newline keeps its value only if | becomes |- when a line follows.
    old, new = (re.sub(r"([|>])-", r"\1", version) for version in (text, after))
    if edit.kind == "add" and new.startswith(old) and not after.startswith(text):
        return "exact but for a block scalar's header"
    head, tail = text[: edit.start], text[edit.end :]
    if not (after.startswith(head) and after.endswith(tail) and len(head) + len(tail) <= len(after)):
        return "other bytes changed"
    if edit.inserts_only and not after.endswith(text[len(os.path.commonprefix([text, after])) :]):
        return "other bytes changed"
    return "exact"


def main() -> int:
    gc.disable()  # trees have no cycles, and scanning them would take most of the time
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--binary", default="bin/keelson")
    options = parser.parse_args()
    counts: collections.Counter[str] = collections.Counter()
    for path in sorted(p for p in options.folder.rglob("*") if p.is_file()):
        try:
            text = path.read_bytes().decode("utf-8-sig")
            documents = parse(text)
        except (yaml.YAMLError, ValueError):
            documents = []
        if not any(root.items for root in documents):
            counts["files skipped, as PyYAML finds no map or list"] += 1
            continue
        counts["files"] += 1
        for index, root in enumerate(documents):
            for edit in edits_of(text, root, (), max(root.start - 1, 0)) if root.items else ():
                verdict = judge(options.binary, path, text, documents, index, edit)
                counts[f"{edit.kind}: {verdict.partition(':')[0]}"] += 1
                if verdict != "exact":
                    print(f"{path}: document {index}: {edit.kind} {list(edit.steps)}: {verdict}", flush=True)
    for name, count in sorted(counts.items()):
        print(f"{count:8} {name}")
    return int(any("wrong" in name or "changed" in name for name in counts) or not counts["files"])


if __name__ == "__main__":
    sys.exit(main())
