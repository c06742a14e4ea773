"""Writes the MPI wrappers, from the table of calls and the library's preprocessed mpi.h.

Usage: generate.py calls.def MPI.i c|fortran OUTPUT.c
"""
from __future__ import annotations

import dataclasses
import fnmatch
import re
import sys
from pathlib import Path

KEYS = {"role", "before", "awaits", "after", "always", "misses", "first", "joins", "last", "collective"}
HEADERS = ("collectives", "files", "messages", "polling", "startup", "windows")

# What the Fortran bindings append to a call's lower-case name: mpif.h and `use mpi`, then `use mpi_f08`.
FORTRAN_ENDINGS = ("_", "_f08_", "_f08ts_")
LARGE_FORTRAN_ENDINGS = ("_f08_large_", "_f08ts_large_", "_c_f08_", "_c_f08ts_")
C_POINTER_FORMS = {"Alloc_mem", "Win_allocate", "Win_allocate_shared", "Win_shared_query"}


@dataclasses.dataclass
class Entry:
    parameters: list[str] | None = None
    keys: dict[str, str] = dataclasses.field(default_factory=dict)


@dataclasses.dataclass
class Function:
    name: str  # MPI_Send_c
    result: str
    types: list[str]  # each with {} where the parameter's name goes
    is_variadic: bool

    @property
    def region(self) -> str:
        """A large-count form is the same call."""
        return self.name.removesuffix("_c")

    @property
    def call(self) -> str:
        return self.region.split("_", 1)[1]


def read_table(path: Path) -> tuple[dict[str, Entry], list[str]]:
    """The entries by call, and the patterns of the calls to leave out."""
    table: dict[str, Entry] = {}
    omitted: list[str] = []
    keys: dict[str, str] = {}
    key = ""
    for number, line in enumerate(path.read_text().splitlines(), 1):
        words = line.split()
        if not words or line.startswith("#"):
            continue
        if words[0] == "omit":
            omitted += words[1:]
        elif heading := re.fullmatch(r"(\w[\w ]*)(?:\((.*)\))?", line):
            if key:
                keys, key = {}, ""
            parameters = None if heading[2] is None else re.findall(r"\w+", heading[2])
            table.update({call: Entry(parameters, keys) for call in heading[1].split()})
        elif re.match(r" {4}\S", line) and words[0] in KEYS:
            key = words[0]
            keys[key] = line.split(None, 1)[1]
        elif key and line.startswith(" " * 5):
            keys[key] += "\n" + line.strip()
        else:
            sys.exit(f"{path}:{number}: neither a call nor one of {', '.join(sorted(KEYS))}")
    for call, entry in list(table.items()):
        if "collective" in entry.keys:
            table.update(collective_forms(call, entry))
    return table, omitted


def collective_forms(call: str, entry: Entry) -> dict[str, Entry]:
    parameters = entry.parameters or []
    plan = "struct operation op;\n" + entry.keys["collective"]
    role = {"role": entry.keys["role"]}
    created = plan + "\nrequest_created(call, &op, *request, REQUEST_{});"
    return {
        call: Entry(parameters, {**role, "before": plan + "\ncollective_begins(call, &op);",
                                 "always": "collective_ends(call, &op);"}),
        "I" + call.lower(): Entry([*parameters, "request"], {**role, "after": created.format("ONCE")}),
        call + "_init": Entry([*parameters, "info", "request"], {**role, "after": created.format("PERSISTENT")}),
    }


def read_functions(path: Path) -> list[Function]:
    """Those that have a profiling entry point."""
    text = re.sub(r"__attribute__\s*\((?:[^()]|\((?:[^()]|\([^()]*\))*\))*\)", "",
                  re.sub(r'"(?:[^"\\]|\\.)*"', "", path.read_text()))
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
    return (f"struct plain_call call __attribute__((cleanup({kind}_end))) = "
            f"{kind}_begin(&region_{function.region}, site);")


def plain_wrapper(function: Function) -> str:
    names = [f"a{i}" for i in range(len(function.types))]
    return f"""
EPK_EXPORT {signature(function, function.name, names)}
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
    if "status" in (entry.parameters or []):
        lines += ["MPI_Status own_status;", "if (status == MPI_STATUS_IGNORE) status = &own_status;"]
    lines += code("before")
    if "misses" in entry.keys:
        return lines + [
            f"result = {real};",
            f"if (result == MPI_SUCCESS && ({entry.keys['misses']})) {{",
            "if (poll_failed(call, __builtin_frame_address(0))) {", *code("awaits"), "poll_resume(call);", "}",
            "return result;", "}",
            "poll_succeeded(call);",
            "if (result == MPI_SUCCESS) {", *code("after"), "}", *code("always")]
    return lines + [
        *code("awaits"), "call_ready(call);", f"result = {real};", "bool is_done = took_place(result);",
        "call_retract(call);" if "awaits" in entry.keys else "if (!is_done) call_retract(call);",
        "if (is_done) {", *code("after"), "}", *code("always")]


def hooked_wrapper(function: Function, entry: Entry) -> str:
    """Fortran bindings may call the PMPI_ name, so that is ours too. It is measured only on their behalf."""
    name, names = function.name, entry.parameters or []
    arguments = ", ".join(names)
    real = f'((__typeof__(&P{name}))real_function(&real_{name}, "P{name}", NULL))({arguments})'
    begin = "poll_begin" if "misses" in entry.keys else "call_begin"
    body = with_file_constants("\n            ".join(measured_call(entry, real)), function.call)
    return f"""
static void *_Atomic real_{name};
static {signature(function, "measure_" + name, names)}
{{
    const void *site = __builtin_return_address(0);
    int result;
    {entry.keys.get("first", "")}
    {{
        struct call state CALL_SCOPED, *call = &state;
        if ({begin}(call, &region_{function.region}, site)) {{
            {body}
        }} else {{
            result = {real};
        }}
        if (result == MPI_SUCCESS) {{ {entry.keys.get("joins", "")} }}
    }}
    {entry.keys.get("last", "")}
    return result;
}}
EPK_EXPORT __typeof__({name}) {name} __attribute__((alias("measure_{name}")));
EPK_EXPORT {signature(function, "P" + name, names)}
{{
    if (mpi_thread.fortran_region == &region_{function.region})
        return measure_{name}({arguments});
    return {real};
}}"""


def fortran_wrappers(function: Function, is_hooked: bool) -> list[str]:
    """Every argument is an address or, for a string, a hidden length: only their number matters."""
    count = len(function.types) + 1 + sum("char" in each for each in function.types)
    names = [f"a{i}" for i in range(count)]
    endings = FORTRAN_ENDINGS if function.name == function.region else LARGE_FORTRAN_ENDINGS
    if function.name == function.region and function.call in C_POINTER_FORMS:
        endings = (*endings, "_cptr_")
    wrappers = []
    for name in (function.region.lower() + ending for ending in endings):
        head = f"EPK_EXPORT void {name}({', '.join('void *' + each for each in names)})"
        wrappers.append(f"""
{head};
{head}
{{
    static void *_Atomic cache;
    const void *site = __builtin_return_address(0);
    __typeof__(&{name}) real = real_function(&cache, "{name}", site);
    {scoped_call("fortran" if is_hooked else "plain", function)}
    real({", ".join(names)});
}}""")
        if name == function.name.lower() + "_":  # some compilers add a second underscore
            wrappers.append(f'EPK_EXPORT __typeof__({name}) {name}_ __attribute__((alias("{name}")));')
    return wrappers


def generate(table: dict[str, Entry], functions: list[Function]) -> dict[str, list[str]]:
    """The C wrappers with the regions, and the Fortran ones."""
    parts: dict[str, list[str]] = {"c": [], "fortran": []}
    for region, call in {function.region: function.call for function in functions}.items():
        role = table.get(call, Entry()).keys.get("role", "FUNCTION")
        parts["c"].append(f'struct epk_region region_{region} = {{.name = "{region}", .file = "MPI", '
                          f".paradigm = OTF2_PARADIGM_MPI, .role = OTF2_REGION_ROLE_{role}}};")
        parts["fortran"].append(f"extern struct epk_region region_{region};")
    for function in functions:
        entry = table.get(function.call, Entry())
        is_hooked = entry.parameters is not None
        parts["c"].append(hooked_wrapper(function, entry) if is_hooked else plain_wrapper(function))
        parts["fortran"] += fortran_wrappers(function, is_hooked)
    return parts


def main() -> None:
    table_path, header_path, language, output = sys.argv[1:]
    table, omitted = read_table(Path(table_path))
    functions = [function for function in read_functions(Path(header_path))
                 if not any(fnmatch.fnmatchcase(function.call, pattern) for pattern in omitted)]
    head = [f"/* Generated from {table_path}. */", *(f'#include "epik/mpi/{name}.h"' for name in HEADERS),
            '#pragma GCC diagnostic ignored "-Wdeprecated-declarations"']
    Path(output).write_text("\n".join(head + generate(table, functions)[language]) + "\n")


if __name__ == "__main__":
    main()
