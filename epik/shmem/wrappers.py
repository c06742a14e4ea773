"""Writes the OpenSHMEM wrappers, from the table of calls and the library's preprocessed shmem.h.

Usage: wrappers.py calls.def SHMEM.i OUTPUT.c
"""
from __future__ import annotations

import dataclasses
import re
import sys
from pathlib import Path

from hook_table import Entry, read_header, read_table

KEYS = {"role", "starts", "first", "before", "awaits", "misses", "after", "last"}
HEADERS = ("mpi/requests", "shmem/binder/table", "shmem/call", "shmem/collectives", "shmem/remote")
NAMES = r"shmemx?_\w+|sh(?:malloc|memalign|realloc|free)|start_pes|globalexit"
TYPES = r"[su]?char|u?(?:short|int\d*|long|longlong)|float|double|longdouble|size|ptrdiff|complex[fd]"


@dataclasses.dataclass
class Function:
    name: str
    result: str
    types: list[str]

    @property
    def has_context(self) -> bool:
        return self.types[:1] == ["shmem_ctx_t"]

    def split(self) -> tuple[str, str]:
        """Its operation, and the size in its name or ""."""
        name = re.sub(r"^shmemx?_" + "(?:ctx_)?" * self.has_context + f"(?:(?:{TYPES})_)?", "", self.name)
        sized = re.fullmatch(r"([a-z]+?)(\d+|mem)(_\w+)?", name)
        return (sized[1] + (sized[3] or ""), sized[2]) if sized else (name, "")


def read_functions(path: Path) -> list[Function]:
    """Those whose parameters are plain values and pointers, with names."""
    text = read_header(path)
    functions = {}
    for declaration in text.split(";"):
        parts = re.fullmatch(rf"(?:extern )?([\w *]+?[ *])({NAMES}) ?\(([\w *,]*)\)", " ".join(declaration.split()))
        if parts:
            listed = [each.strip() for each in parts[3].split(",")]
            types = [re.sub(r" ?\b\w+$", "", each) or each for each in listed if each not in ("", "void")]
            functions[parts[2]] = Function(parts[2], parts[1].strip(), types)
    return list(functions.values())


def statements(keys: dict[str, str], real: str) -> list[str]:
    """Those of a call that is recorded."""
    before, awaits, after = (keys.get(key, "") for key in ("before", "awaits", "after"))
    if "misses" in keys:
        return [real, f"if ({keys['misses']}) {{", f"if (poll_failed(&poll)) {{ {awaits} poll_resume(call); }}",
                f"}} else {{ poll_succeeded(poll_call(&poll), poll.frame); {after} }}"]
    if awaits:
        return [before, "call_keep_records(call);", awaits, "pe_call_ready(call);", real, "call_retract(call);", after]
    return [before, "pe_call_ready(call);", real, after]


def wrapper(function: Function, entry: Entry, index: int) -> str:
    name, keys, size = function.name, entry.keys, function.split()[1]
    names = ["ctx"] * function.has_context + entry.parameters
    returns = function.result != "void"
    real = f"{'result = ' * returns}original({', '.join(names)});"
    element = "1" if size == "mem" else str(int(size) // 8) if size else f"sizeof *{(entry.parameters or [''])[0]}"
    body = "\n            ".join(filter(None, statements(keys, real)))
    body = re.sub(r"\bSIZE\b", f"((size_t){element})", body)
    body = re.sub(r"\bcontext\b", "CONTEXT_NUMBER(ctx)" if function.has_context else "0", body)
    body = body.replace("ACTIVE_SET", "active_set_find(start, log_stride, size)")
    admitted = "" if "starts" in keys else "all_pes && "
    poll, begin, end = "", "pe_call_begin(call, &region, site)", "pe_call_end(call);"
    if "misses" in keys:
        poll = "struct poll poll = {call, .region = &region, .site = site, .frame = __builtin_dwarf_cfa()};"
        begin, end = "pe_poll_begin(&poll)", "pe_poll_end(&poll);"
    parameters = ", ".join(f"{kind} {word}" for kind, word in zip(function.types, names))
    return f"""
static __typeof__({name}) wrap_{name}; /* the compiler checks what was read of the header */
static {function.result} wrap_{name}({parameters or "void"})
{{
    static struct epk_region region = {{.name = "{name}", .file = "SHMEM", .paradigm = OTF2_PARADIGM_SHMEM,
                                       .role = OTF2_REGION_ROLE_{keys.get("role", "FUNCTION")}}};
    __typeof__(&wrap_{name}) original = entries[{index}].original;
    {f"{function.result} result;" * returns}
    {keys.get("first", "")}
    {{
        struct call state, *call = &state;
        const void *site = __builtin_return_address(0);
        {poll}
        if ({admitted}{begin}) {{
            {body}
            {end}
        }} else {{
            {real}
        }}
    }}
    {keys.get("last", "")}
    {"return result;" * returns}
}}"""


def entry_of(function: Function, table: dict[str, Entry]) -> Entry:
    """A later version has other calls, and known operations with other parameters, such as a team."""
    count = len(function.types) - function.has_context
    entry = table.get(function.split()[0])
    if entry and len(entry.parameters) == count and "shmem_team_t" not in function.types:
        return entry
    return Entry([f"a{i}" for i in range(count)],
                 {"before": "static atomic_flag is_noted = ATOMIC_FLAG_INIT; pe_call_is_unknown(call, &is_noted);"})


def main() -> None:
    table_path, header_path, output = map(Path, sys.argv[1:])
    table, lists = read_table(table_path, KEYS, "omit")
    functions = [function for function in read_functions(header_path) if function.split()[0] not in lists["omit"]]
    is_complete = any(function.split()[0] == "put" for function in functions)
    count = 2 * len(functions)
    output.write_text("\n".join([
        f"/* Generated from {table_path}. */",
        *(f'#include "epik/{name}.h"' for name in HEADERS),
        f"static struct mpi_entry entries[{count}];",
        *(wrapper(function, entry_of(function, table), 2 * i) for i, function in enumerate(functions)),
        "static struct mpi_entry entries[] = {",
        *(f'    {{"{prefix}{each.name}", .wrapper = wrap_{each.name}}},'
          for each in functions for prefix in ("", "p")),
        "};",
        f"EPK_EXPORT const struct shmem_table epk_shmem_table = {{{{entries, {count}}}, {int(is_complete)}}};\n"]))


if __name__ == "__main__":
    main()
