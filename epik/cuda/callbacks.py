"""callbacks.py: reads the preprocessed cupti.h, and prints the table of the calls that are recorded (calls.h).

CUDA has each call in several versions, in two APIs and with a second default stream, so the table is made by the calls'
names. The headers say where each version has its arguments."""
import re
import sys

# By the name without `cu` or `cuda`, version and default stream. The first match counts.
ACTIONS = {
    "KERNEL": r"Launch(Cooperative)?Kernel(ExC?)?",
    "WORK": r"Mem(cpy|set)\w*|GraphLaunch",
    "SYNC_STREAM": r"StreamSynchronize",
    "SYNC_EVENT": r"EventSynchronize",
    "SYNC_CONTEXT": r"(Device|Ctx)Synchronize",
    "FREE": r"(Mem)?Free(Host|Array)?",
    "POLL_STREAM": r"StreamQuery",
    "POLL_EVENT": r"EventQuery",
    "RECORD_EVENT": r"EventRecord(WithFlags)?",
    "WAIT_EVENT": r"StreamWaitEvent",
    "DESTROY_EVENT": r"EventDestroy",
    "CREATE_STREAM": r"StreamCreate(WithFlags|WithPriority)?",
    "DESTROY_STREAM": r"StreamDestroy",
    "BEGIN_CAPTURE": r"StreamBeginCapture(ToGraph)?",
    "END_CAPTURE": r"StreamEndCapture",
    "END_CONTEXT": r"DeviceReset|CtxDestroy|DevicePrimaryCtxReset",
    "TIMED": r"Malloc\w*|MemAlloc\w*|(Mem)?Host(Alloc|Register|Unregister)|(Mem)?FreeAsync|MemPrefetch\w*|"
             r"LaunchHostFunc|GraphInstantiate\w*|GraphUpload|(Module|Library)Load\w*|CtxCreate|DevicePrimaryCtxRetain",
}
# The member of struct cuda_arguments that a declaration fills, and from what.
ARGUMENTS = [
    (r"(?:CUstream|cudaStream_t) (\w+)", "stream", "given->{}"),
    (r"(?:CUstream|cudaStream_t) \*(\w+)", "stream", "*given->{}"),
    (r"const CUlaunchConfig \*(\w+)", "stream", "given->{}->hStream"),
    (r"const cudaLaunchConfig_t \*(\w+)", "stream", "given->{}->stream"),
    (r"(?:CUevent|cudaEvent_t) (\w+)", "event", "given->{}"),
    (r"CUcontext (ctx)", "context", "given->{}"),
    (r"unsigned int ([Ff]lags)", "flags", "given->{}"),
]


def assignments(action: str, members: list[str]) -> list[str]:
    if action == "FREE":
        return ["frees_nothing = !given->" + re.findall(r"\w+", members[0])[-1]]
    return [f"{target} = {source.format(found[1])}" for member in members for pattern, target, source in ARGUMENTS
            if (found := re.fullmatch(pattern, member))]


def main() -> None:
    text = re.sub(r"\s+", " ", sys.stdin.read())
    structures = {name: [member.strip() for member in body.split(";")]
                  for body, name in re.findall(r"typedef struct \w+ \{([^{}]*)\} (\w+)_params;", text)}
    rows: dict[str, list[str]] = {"RUNTIME": [], "DRIVER": []}
    print('#include "epik/cuda/calls.h"\n')
    for api, entry in re.findall(r"CUPTI_(RUNTIME|DRIVER)_TRACE_CBID_(_*cu\w+) =", text):
        name = re.sub(r"_v\d+|_ptsz|_ptds", "", entry).lstrip("_")
        action = next((a for a, pattern in ACTIONS.items() if re.fullmatch(f"cu(?:da)?(?:{pattern})", name)), None)
        if not action:
            continue
        if entry not in structures and action not in ("SYNC_CONTEXT", "END_CONTEXT"):
            action = "TIMED"  # the driver's call inside it then tells what it does
        filled = assignments(action, structures[entry]) if entry in structures and action != "TIMED" else []
        if filled:
            print(f"static void read_{entry}(const void *parameters, struct cuda_arguments *arguments)\n{{\n"
                  f"    const {entry}_params *given = parameters;")
            print("".join(f"    arguments->{assignment};\n" for assignment in filled) + "}\n")
        rows[api].append(f'    [CUPTI_{api}_TRACE_CBID_{entry}] = CUDA_CALL("{name}", ACTION_{action}, '
                         f'{int("_pt" in entry)}, {"read_" + entry if filled else "NULL"}),')
    for api, lines in rows.items():
        print(f"struct cuda_function *const cuda_{api.lower()}_functions[CUPTI_{api}_TRACE_CBID_SIZE] = {{")
        print("\n".join(lines) + "\n};")


if __name__ == "__main__":
    main()
