"""What the generators of MPI's and OpenSHMEM's wrappers both read: a table of hooks, and a preprocessed header.

In a table, a heading names calls and their parameters. The lines below it, indented by four, each start with a key,
and go on in lines that are indented further. Headings that follow each other share their keys.
"""
from __future__ import annotations

import dataclasses
import re
import sys
from pathlib import Path


@dataclasses.dataclass
class Entry:
    parameters: list[str]
    keys: dict[str, str]


def read_table(path: Path, known_keys: set[str], *list_names: str) -> tuple[dict[str, Entry], dict[str, list[str]]]:
    """The entries by call, and the words of the lines that start with the name of a list."""
    table: dict[str, Entry] = {}
    lists: dict[str, list[str]] = {name: [] for name in list_names}
    keys: dict[str, str] = {}
    key = ""
    for number, line in enumerate(path.read_text().splitlines(), 1):
        words = line.split()
        if not words or line.startswith("#"):
            continue
        if words[0] in lists:
            lists[words[0]] += words[1:]
        elif heading := re.fullmatch(r"(\w[\w ]*)\((.*)\)", line):
            if key:
                keys, key = {}, ""
            table.update({call: Entry(re.findall(r"\w+", heading[2]), keys) for call in heading[1].split()})
        elif re.match(r" {4}\S", line) and words[0] in known_keys:
            key = words[0]
            keys[key] = line.strip()[len(key):].strip()
        elif key and line.startswith(" " * 5):
            keys[key] += "\n" + line.strip()
        else:
            sys.exit(f"{path}:{number}: neither a heading nor one of {', '.join(sorted(known_keys))}")
    return table, lists


def read_header(path: Path) -> str:
    """Without strings and attributes."""
    return re.sub(r"__attribute__\s*\((?:[^()]|\((?:[^()]|\([^()]*\))*\))*\)", "",
                  re.sub(r'"(?:[^"\\]|\\.)*"', "", path.read_text()))
