"""A pytest plugin, by which `make check-aarch64` runs tests against the cross build under qemu.

The compilers' usual names lead to the cross compiler. A command's aarch64 program gets qemu put before it, here and,
for what such a program starts, in aarch64/exec.c. Other commands, mpirun among them, are the host's.
"""
import os
import shutil

import pytest

pytest.register_assert_rewrite("support")
import support  # noqa: E402

# What depends most on the processor, and fits into CI's time. Arguments to pytest replace this choice.
TESTS = """
    aarch64/emulated.py
    recorder/test_functions.py::test_tree_survives_every_way_of_leaving_a_function
    recorder/test_functions.py::test_every_call_is_recorded_and_no_register_changes[env0]
    recorder/test_functions.py::test_hot_small_functions_are_throttled_and_named[clang]
    recorder/test_functions.py::test_static_program
    recorder/test_unwinding.py::test_two_calls_in_an_inlined_function_have_their_lines
    recorder/test_unwinding.py::test_sampling_harms_no_allocator_loader_sleep_or_assembler
    recorder/test_signals.py::test_handlers_run_where_they_would_without_samples
    recorder/test_signals.py::test_a_jump_out_of_an_mpi_call_ends_it
    recorder/test_endings.py::test_any_ending_gives_every_iteration
    mpi/test_mpi_counts.py::test_bytes_operations_and_error_codes[openmpi]
    analyzer/test_reference.py::test_golden_trace_agrees_with_scalasca[blocking-1]
    analyzer/test_reference.py::test_golden_trace_agrees_with_scalasca[collectives-1]
    analyzer/test_reference.py::test_golden_trace_agrees_with_scalasca[hybrid-2]
""".split()

HOST_PATH = os.environ["PATH"]
EMULATION = {
    "PATH": f"{support.BUILD / 'compilers'}:{HOST_PATH}",
    "QEMU_LD_PREFIX": str(support.BUILD / "root"),
    "QEMU_SET_ENV": f"LD_PRELOAD={support.BUILD / 'tests/libexec.so'}",
    # Signs return addresses, with a cheaper hash than a real processor's.
    "QEMU_CPU": "max,pauth-impdef=on",
    # The kernel is the host's, and so knows nothing of the emulated counter.
    "EPK_TSC": "1",
}


def is_emulated(path):
    if not os.path.isfile(path) or not os.access(path, os.X_OK):
        return False
    with open(path, "rb") as file:
        header = file.read(20)
    return header[:4] == b"\x7fELF" and header[18:] == b"\xb7\0"


def with_emulator(words, directory):
    for place, word in enumerate(words if os.path.basename(words[0]) == "mpirun" else words[:1]):
        if is_emulated(os.path.join(directory or ".", word)):
            return [*words[:place], shutil.which("qemu-aarch64"), *words[place:]]
    return words


def pytest_configure(config):
    support.ENVIRONMENT.update(EMULATION)
    support.translate = with_emulator
    if config.args == config.getini("testpaths"):
        config.args = [f"tests/{test}" for test in TESTS]
