"""Set, add and remove at every place of every YAML file under a folder, and check the outcome with PyYAML.

    python3 modules/yedit/check_corpus.py FOLDER [--binary bin/keelson]

Each edit runs the real binary in check mode, so no file is changed. An edit passes if PyYAML loads the new text as
the intended data, and every byte that differs lies within the edited entry, as PyYAML's own marks place it.
"""

from __future__ import annotations

import argparse
import collections
import json
import os
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml  # type: ignore[import-untyped]

NEW_KEY = "added key"
VALUES = ["new", {"k": ["yes", 1], "text": "one\ntwo\n"}, "a: b #c", 12345678901234567890123]
REMOVED = object()
Steps = tuple[Any, ...]


class Loader(yaml.CSafeLoader):  # type: ignore[misc]
    """Keeps keys as text, as paths name them, and takes any tag."""

    def construct_mapping(self, node: Any, deep: bool = False) -> dict[str, Any]:
        self.flatten_mapping(node)
        return {str(key.value): self.construct_object(value, deep=True) for key, value in node.value}


Loader.add_multi_constructor("", lambda _loader, tag, node: (tag, yaml.serialize(node)))


@dataclass
class Edit:
    kind: str
    steps: Steps
    value: Any
    start: int  # the text before start and after end must stay
    end: int
    inserts_only: bool = False


def is_block(node: Any) -> bool:
    return isinstance(node, yaml.CollectionNode) and not node.flow_style


def children(node: Any) -> list[tuple[Any, Any, Any]]:
    """The step to each child, the node that its entry starts with, and the child."""
    if isinstance(node, yaml.MappingNode):
        return [(str(key.value), key, value) for key, value in node.value]
    return [(i, item, item) for i, item in enumerate(node.value)] if isinstance(node, yaml.SequenceNode) else []


def end_of(node: Any) -> int:
    """The mark of a block collection runs on over the comments after it, so this takes its last child's."""
    return end_of(children(node)[-1][2]) if is_block(node) else node.end_mark.index


def line_end(text: str, index: int) -> int:
    return text.find("\n", max(index - 1, 0)) + 1 or len(text)


def edits_of(text: str, node: Any, steps: Steps, opening: int) -> Iterator[Edit]:
    """Opening is the end of the key or dash that introduces node."""
    entries, start, end = children(node), node.start_mark.index, end_of(node)
    value = VALUES[(start + len(steps)) % len(VALUES)]
    if isinstance(node, yaml.CollectionNode):
        step = NEW_KEY if isinstance(node, yaml.MappingNode) else len(entries)
        after = end_of(entries[-1][2]) - 1 if entries else opening
        multiline_flow = bool(node.flow_style) and "\n" in text[start:end]
        yield Edit("add", (*steps, step), value, after, line_end(text, end), bool(entries) and not multiline_flow)
    if isinstance(node, yaml.ScalarNode) and node.style not in ("|", ">") and start < end:
        yield Edit("set", steps, VALUES[0], start, end)
    yield Edit("set", steps, VALUES[1], opening, line_end(text, end))
    for step, first, child in entries:
        if step == "<<":
            continue
        begin = first.start_mark.index
        if isinstance(step, int) and is_block(node):
            begin = text.rfind("-", 0, begin)
        if not is_block(node):
            yield Edit("remove", (*steps, step), REMOVED, start, end)
        else:
            line = text.rfind("\n", 0, begin) if len(entries) > 1 else opening
            stop = line_end(text, end_of(child))
            if text[line + 1 : begin].strip():  # the next entry moves up beside the dash
                stop = len(text) - len(text[stop:].lstrip(" "))
            yield Edit("remove", (*steps, step), REMOVED, max(line - 1, 0), stop)
        if child.start_mark.index >= begin >= start:  # an alias's marks are its anchor's
            yield from edits_of(text, child, (*steps, step), first.end_mark.index if first is not child else begin)


def edited(data: Any, steps: Steps, value: Any) -> Any:
    if not steps:
        return value
    data, step = data.copy(), steps[0]
    if len(steps) > 1:
        data[step] = edited(data[step], steps[1:], value)
    elif value is REMOVED:
        del data[step]
    elif isinstance(data, list):
        data[step : step + 1] = [value]
    else:
        data[step] = value
    return data


def judge(binary: str, path: Path, text: str, documents: list[Any], index: int, edit: Edit) -> str:
    key = "".join(f"[{json.dumps(step, ensure_ascii=False)}]" for step in edit.steps)
    arguments = {"src": str(path), "document": index, "key": key, "content_type": "yaml"}
    arguments |= {"state": "absent"} if edit.value is REMOVED else {"value": edit.value, "value_type": "str"}
    if isinstance(edit.value, int):
        del arguments["value_type"]
    command = [binary, "yedit", "-", "--check", "--diff"]
    result = json.loads(subprocess.run(command, input=json.dumps(arguments).encode(), capture_output=True).stdout)
    if result.get("failed"):
        return f"refused: {result['msg']}"
    after = result["diff"]["after"].removeprefix("\ufeff") if result["changed"] else text
    intended = edited(documents, (index, *edit.steps), edit.value)
    if list(yaml.load_all(after, Loader)) != intended:
        return "wrong data"
    head, tail = text[: edit.start], text[edit.end :]
    if not (after.startswith(head) and after.endswith(tail) and len(head) + len(tail) <= len(after)):
        return "other bytes changed"
    if edit.inserts_only and not after.endswith(text[len(os.path.commonprefix([text, after])) :]):
        return "other bytes changed"
    return "exact"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--binary", default="bin/keelson")
    options = parser.parse_args()
    counts: collections.Counter[str] = collections.Counter()
    for path in sorted(p for p in options.folder.rglob("*") if p.is_file()):
        try:
            text = path.read_bytes().decode("utf-8-sig")
            roots, documents = list(yaml.compose_all(text, Loader)), list(yaml.load_all(text, Loader))
        except (yaml.YAMLError, ValueError):
            roots = []
        if not any(isinstance(root, yaml.CollectionNode) for root in roots):
            counts["files skipped, as PyYAML finds no map or list"] += 1
            continue
        counts["files"] += 1
        for index, root in enumerate(roots):
            for edit in edits_of(text, root, (), max(root.start_mark.index - 1, 0)) if children(root) else ():
                verdict = judge(options.binary, path, text, documents, index, edit)
                counts[f"{edit.kind}: {verdict.partition(':')[0]}"] += 1
                if verdict != "exact":
                    print(f"{path}: document {index}: {edit.kind} {list(edit.steps)}: {verdict}", flush=True)
    for name, count in sorted(counts.items()):
        print(f"{count:8} {name}")
    return int(any("wrong" in name or "changed" in name for name in counts) or not counts["files"])


if __name__ == "__main__":
    sys.exit(main())
