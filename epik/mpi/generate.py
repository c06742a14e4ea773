"""Writes the MPI wrappers, from the tables of calls and hooks and the library's preprocessed mpi.h.

Usage: generate.py calls.def hooks.def MPI.i DIRECTORY/c.c|fortran.c|imports.h
"""
from __future__ import annotations

import dataclasses
import fnmatch
import re
import sys
from pathlib import Path

from hook_table import Entry, read_header, read_table

KEYS = {"before", "awaits", "after", "always", "misses", "idles", "skips", "first", "joins", "last", "collective"}
HEADERS = ("collectives", "files", "messages", "polling", "startup", "windows")

# What the Fortran bindings append to a call's lower-case name: mpif.h and `use mpi`, then `use mpi_f08`. A call under
# any other name is still seen where its binding calls C.
FORTRAN_ENDINGS = ("_", "__", "_f08_", "_f08ts_")
LARGE_FORTRAN_ENDINGS = ("_f08_large_", "_f08ts_large_", "_c_f08_", "_c_f08ts_")
C_POINTER_FORMS = {"Alloc_mem", "Win_allocate", "Win_allocate_shared", "Win_shared_query"}


@dataclasses.dataclass
class Function:
    name: str  # MPI_Send_c
    result: str
    types: list[str]  # each with {} where the parameter's name goes
    is_variadic: bool
    is_query: bool = False

    @property
    def region(self) -> str:
        """A large-count form is the same call."""
        return self.name.removesuffix("_c")

    @property
    def call(self) -> str:
        return self.region.split("_", 1)[1]

    def is_among(self, patterns: list[str]) -> bool:
        return any(fnmatch.fnmatchcase(self.call, pattern) for pattern in patterns)


def read_roles(path: Path) -> dict[str, str]:
    """OTF2's role of each call that has a row."""
    rows = re.findall(r'^CALLS\(([^,]*),\s*(\w+),', path.read_text(), re.MULTILINE)
    return {name: role for names, role in rows for name in re.findall(r"\w+", names)}


def read_hooks(path: Path) -> tuple[dict[str, Entry], dict[str, list[str]]]:
    """The entries by call, and the lists of patterns."""
    table, lists = read_table(path, KEYS, "omit", "queries")
    for call, entry in list(table.items()):
        if "collective" in entry.keys:
            table.update(collective_forms(call, entry))
    return table, lists


def collective_forms(call: str, entry: Entry) -> dict[str, Entry]:
    parameters = entry.parameters
    plan = "struct request_operation op;\n" + entry.keys["collective"]
    created = plan + "\nrequest_created(call, &op, *request, REQUEST_{});"
    return {
        call: Entry(parameters, {"before": plan + "\ncollective_begins(call, &op);",
                                 "always": "collective_ends(call, &op);"}),
        "I" + call.lower(): Entry([*parameters, "request"], {"after": created.format("ONCE")}),
        call + "_init": Entry([*parameters, "info", "request"], {"after": created.format("PERSISTENT")}),
    }


def read_functions(text: str) -> list[Function]:
    """Those that have a profiling entry point."""
    declared = {name: (result, parameters)
                for result, name, parameters in re.findall(r"(\w+)\s+(P?MPIX?_\w+)\s*\(([^()]*)\)\s*;", text)}
    functions = []
    for name, (result, parameters) in declared.items():
        if "P" + name in declared:
            listed = [" ".join(each.split()) for each in parameters.split(",")]
            types = [parameter_type(each) for each in listed if each not in ("", "void", "...")]
            functions.append(Function(name, result, types, "..." in listed))
    return functions


def parameter_type(declaration: str) -> str:
    parts = re.fullmatch(r"((?:const |unsigned |struct )*\w+\b(?:[ *]|const\b)*)\w* ?((?:\[\w*\])*)", declaration)
    if not parts:
        sys.exit(f"mpi.h has a parameter of an unknown form: {declaration}")
    return parts[1] + " {}" + parts[2]


def with_file_constants(code: str, call: str) -> str:
    flags = ["NONE"]
    flags += ["COLLECTIVE"] if re.search("_all|_ordered", call) else []
    flags += ["NON_BLOCKING"] if re.search("^File_i|_begin$", call) else []
    return (code.replace("FILE_MODE", "OTF2_IO_OPERATION_MODE_" + ("READ" if "read" in call else "WRITE"))
            .replace("FILE_FLAGS", " | ".join("OTF2_IO_OPERATION_FLAG_" + flag for flag in flags)))


def signature(function: Function, name: str, names: list[str]) -> str:
    if len(names) != len(function.types):
        sys.exit(f"{function.name} has {len(function.types)} parameters, but the table names {len(names)}")
    parameters = [each.format(word) for each, word in zip(function.types, names)] + ["..."] * function.is_variadic
    return f"{function.result} {name}({', '.join(parameters) or 'void'})"


def scoped_call(kind: str, function: Function) -> str:
    kind = "query" if function.is_query else kind
    return (f"struct plain_call call __attribute__((cleanup({kind}_end))) = "
            f"{kind}_begin(&region_{function.region}, site);")


def plain_wrapper(function: Function) -> str:
    names = [f"a{i}" for i in range(len(function.types))]
    return f"""
static {signature(function, "wrap_" + function.name, names)}
{{
    const void *site = __builtin_return_address(0);
    {scoped_call("plain", function)}
    return P{function.name}({", ".join(names)});
}}"""


def measured_call(entry: Entry, real: str) -> list[str]:
    """The statements of a wrapper whose hooks are to run."""
    def code(key: str) -> list[str]:
        return entry.keys[key].splitlines() if key in entry.keys else []

    lines = []
    if "status" in entry.parameters:
        lines += ["MPI_Status own_status;", "if (status == MPI_STATUS_IGNORE) status = &own_status;"]
    lines += code("before")
    if "misses" in entry.keys:
        return lines + [
            f"result = {real};",
            f"if (result == MPI_SUCCESS && ({entry.keys['misses']})) {{",
            "if (poll_failed(&poll)) {", *code("awaits"), "poll_resume(call);", "}",
            "return result;", "}",
            "poll_succeeded(poll_call(&poll), poll.frame);",
            "if (result == MPI_SUCCESS) {", *code("after"), "}", *code("always")]
    if "skips" in entry.keys:
        real = f"{entry.keys['skips']} ? MPI_SUCCESS : {real}"
    return lines + [
        *code("awaits"), "call_ready(call);", f"result = {real};", "call_returned(call);" * ("joins" not in entry.keys),
        "bool is_done = took_place(result);",
        "call_retract(call);" if "awaits" in entry.keys else "if (!is_done) call_retract(call);",
        "if (is_done) {", *code("after"), "}", *code("always")]


def hooked_wrapper(function: Function, entry: Entry) -> str:
    """With that of the PMPI_ name, which the library also calls for its own purposes."""
    name, names = function.name, entry.parameters
    arguments = ", ".join(names)
    real = f"P{name}({arguments})"
    region = f"&region_{function.region}"
    if "misses" in entry.keys:
        state = (f"struct call state, *call = &state; struct poll poll POLL_SCOPED = "
                 f"{{call, .region = {region}, .site = site, .frame = __builtin_dwarf_cfa()}};")
        begin = "poll_begin(&poll)"
    else:
        state = "struct call state CALL_SCOPED, *call = &state;"
        begin = f"call_begin(call, {region}, site, {entry.keys.get('idles', 'false')})"
    body = with_file_constants("\n            ".join(measured_call(entry, real)), function.call)
    return f"""
static {signature(function, "wrap_" + name, names)}
{{
    const void *site = __builtin_return_address(0);
    int result;
    {entry.keys.get("first", "")}
    {{
        {state}
        if ({begin}) {{
            {body}
        }} else {{
            result = {real};
        }}
        if (result == MPI_SUCCESS) {{ {entry.keys.get("joins", "")} }}
    }}
    {entry.keys.get("last", "")}
    return result;
}}
static {signature(function, "wrap_P" + name, names)}
{{
    if (pass_on_for_program(&region_{function.region}, __builtin_return_address(0)))
        return wrap_{name}({arguments});
    return {real};
}}"""


@dataclasses.dataclass
class Part:
    """A generated file: wrappers, and the table of the names that lead to them."""
    code: list[str] = dataclasses.field(default_factory=list)
    entries: list[tuple[str, str]] = dataclasses.field(default_factory=list)

    def add_forwarder(self, name: str, result: str, count: int, prologue: str) -> None:
        """Every argument is passed on as a word, so only their number matters."""
        names = [f"a{i}" for i in range(count)]
        self.code.append(f"""
static {result} wrap_{name}({', '.join('void *' + each for each in names) or 'void'})
{{
    {prologue}
    __typeof__(&wrap_{name}) original = entries[{len(self.entries)}].original;
    {"return " * (result != "void")}original({", ".join(names)});
}}""")
        self.entries.append((name, name))

    def text(self, language: str) -> str:
        return "\n".join([
            *(f'#include "epik/mpi/{name}.h"' for name in HEADERS),
            '#pragma GCC diagnostic ignored "-Wdeprecated-declarations"',
            f"static struct mpi_entry entries[{len(self.entries)}];", *self.code,
            "static struct mpi_entry entries[] = {",
            *(f'    {{"{name}", .wrapper = wrap_{wrapper}}},' for name, wrapper in self.entries), "};",
            f"const struct mpi_entries mpi_{language}_entries = {{entries, {len(self.entries)}}};"])


def c_part(table: dict[str, Entry], functions: list[Function], roles: dict[str, str]) -> Part:
    part = Part()
    for region in dict.fromkeys(function.region for function in functions):
        role = roles.get(region, "FUNCTION")
        part.code.append(f'struct epk_region region_{region} = {{.name = "{region}", .file = "MPI", '
                         f".paradigm = OTF2_PARADIGM_MPI, .role = OTF2_REGION_ROLE_{role}}};")
    for function in functions:
        name, entry = function.name, table.get(function.call)
        part.code.append(hooked_wrapper(function, entry) if entry else plain_wrapper(function))
        part.entries += [(name, name), ("P" + name, "P" * bool(entry) + name)]
    # A newer library of the same ABI may have calls that this mpi.h lacks, and whose messages must not go unseen.
    declared = {function.name for function in functions}
    for call, hooked in table.items():
        for name in sorted({f"MPI_{call}", f"MPI_{call}_c"} - declared):
            for prefix in "", "P":
                part.add_forwarder(prefix + name, "int", len(hooked.parameters), f'call_is_unknown("{name}");')
    return part


def fortran_part(table: dict[str, Entry], functions: list[Function]) -> Part:
    """Every argument is an address or, for a string, a hidden length."""
    regions = sorted({function.region for function in functions})
    part = Part([f"extern struct epk_region region_{region};" for region in regions])
    for function in functions:
        kind = "fortran" if function.call in table else "plain"
        count = len(function.types) + 1 + sum("char" in each for each in function.types)
        endings: tuple[str, ...] = FORTRAN_ENDINGS if function.name == function.region else LARGE_FORTRAN_ENDINGS
        if function.name == function.region and function.call in C_POINTER_FORMS:
            endings = (*endings, "_cptr_")
        for ending in endings:
            part.add_forwarder(function.region.lower() + ending, "void", count,
                               "const void *site = __builtin_return_address(0);\n    " + scoped_call(kind, function))
    return part


def imports(header: str, functions: list[Function]) -> str:
    """The adapter links no MPI: all that it takes from one is weak, and the binder fills it in."""
    objects = re.findall(r"\bextern\b[^;(){}]*?\b(\w*(?i:mpi)\w*)\s*(?:\[\w*\]\s*)*;", header)
    names = sorted({*objects, *("P" + each.name for each in functions)})
    # Every file of the adapter gets this, and Clang warns of a weak name that is never declared.
    return "\n".join(['#include "epik/mpi/library.h"', *(f"#pragma weak {name}" for name in names)])


def main() -> None:
    calls_path, hooks_path, header_path, output = map(Path, sys.argv[1:])
    roles = read_roles(calls_path)
    table, lists = read_hooks(hooks_path)
    for call in sorted(call for call in table if f"MPI_{call}" not in roles):
        sys.exit(f"{hooks_path}: MPI_{call} has no row in {calls_path}")
    header = read_header(header_path)
    functions = read_functions(header)
    wrapped = [dataclasses.replace(function, is_query=function.is_among(lists["queries"]))
               for function in functions if not function.is_among(lists["omit"])]
    if output.stem == "imports":
        text = imports(header, functions)
    else:
        part = c_part(table, wrapped, roles) if output.stem == "c" else fortran_part(table, wrapped)
        text = part.text(output.stem)
    output.write_text(f"/* Generated from {calls_path} and {hooks_path}. */\n{text}\n")


if __name__ == "__main__":
    main()
