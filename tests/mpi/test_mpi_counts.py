"""Exact counts, and the program's behaviour with and without the recorder."""
import re
import shutil

import pytest

import support
from mpi_support import PROGRAMS, problems, record, yielding
from support import run

# Bytes sent and received by ranks 0, 1 and 2. A block is 8 bytes, or 4, 8 and 12 where the counts vary.
COLLECTIVES = {
    "collectives/MPI_Bcast": ([0, 24, 0], [8, 8, 8]),
    "collectives/MPI_Scatter": ([0, 24, 0], [8, 8, 8]),
    "collectives/MPI_Scatterv": ([0, 24, 0], [4, 8, 12]),
    "collectives/MPI_Reduce": ([8, 8, 8], [0, 24, 0]),
    "collectives/MPI_Gather": ([8, 8, 8], [0, 24, 0]),
    "collectives/MPI_Gatherv": ([4, 8, 12], [0, 24, 0]),
    "collectives/MPI_Allreduce": ([24, 24, 24], [24, 24, 24]),
    "collectives/MPI_Allgather": ([24, 24, 24], [24, 24, 24]),
    "collectives/MPI_Allgatherv": ([12, 24, 36], [24, 24, 24]),
    "collectives/MPI_Alltoall": ([24, 24, 24], [24, 24, 24]),
    "collectives/MPI_Alltoallv": ([12, 24, 36], [24, 24, 24]),
    "collectives/MPI_Alltoallw": ([12, 24, 36], [24, 24, 24]),
    "collectives/MPI_Reduce_scatter": ([24, 24, 24], [12, 24, 36]),
    "collectives/MPI_Reduce_scatter_block": ([24, 24, 24], [24, 24, 24]),
    "collectives/MPI_Scan": ([24, 16, 8], [8, 16, 24]),
    "collectives/MPI_Exscan": ([16, 8, 0], [0, 8, 16]),
    "in_place/MPI_Allreduce": ([16, 16, 16], [16, 16, 16]),
    "in_place/MPI_Allgatherv": ([8, 16, 24], [20, 16, 12]),
    "in_place/MPI_Gather": ([8, 0, 8], [0, 16, 0]),
    "in_place/MPI_Scatter": ([0, 16, 0], [8, 0, 8]),
    "intercommunicators/MPI_Bcast": ([0, 0, 8], [8, 0, 0]),
    "intercommunicators/MPI_Allreduce": ([16, 8, 8], [16, 8, 8]),
    "grid/MPI_Neighbor_allgather": ([8, 16, 8], [8, 16, 8]),
    "errors/.*": ([0, 0, 0], [0, 0, 0]),
}

TOTALS = {
    ("bytes_sent", "freed_early/MPI_Isend"): 3 * 20 * 12,
    ("bytes_rcvd", "freed_early/MPI_Wait"): 3 * 20 * 12,
    ("comms_p2p", "nothing_sent/.*"): 0,
    ("comms_send", "errors/.*"): 3,
    ("comms_recv", "errors/.*"): 3,
    ("comms_recv", "callback/MPI_Recv"): 1,
    ("bytes_put", "one_sided/MPI_Put"): 3 * 8,
    ("bytes_get", "one_sided/MPI_Rget"): 3 * 20,
    ("comms_rma_atomics", "one_sided/MPI_Fetch_and_op"): 3,
    ("mpi_file_cwops", "files/.*"): 3,
    ("mpi_file_iwops", "files/.*"): 3,
    ("mpi_file_irops", "files/.*"): 3,
    ("io_bytes_written", "files/.*"): 3 * 48,
    ("io_bytes_read", "files/.*"): 3 * (12 + 16),
}

LEFT_OUT = re.compile(r"MPI_(Wtime|Wtick|Aint_add|Aint_diff|T_\w+|\w+_(c2f|f2c|c2f08|f082c|f082f|f2f08)|[A-Z0-9_]+)")


def test_bytes_operations_and_error_codes(each_mpi, tmp_path):
    env = yielding(each_mpi, tmp_path)
    experiment = record(each_mpi, tmp_path, "counts.c", 3, env=env)
    assert problems(experiment) == []
    assert {path: tuple([experiment.total(metric, path, rank=rank) for rank in range(3)]
                        for metric in ("bytes_cout", "bytes_cin")) for path in COLLECTIVES} == COLLECTIVES
    assert {key: experiment.total(*key) for key in TOTALS} == TOTALS
    assert experiment.total("mpi_io_collective", "files/MPI_File_write_at_all") > 0

    events = experiment.events()
    assert events.count("MPI_REQUEST_CANCELLED") == 3
    assert events.count("MPI_ISEND_COMPLETE") == 60
    definitions = experiment.events("-G")
    merged = re.search(r'Name: "merged" <\d+>, Group: "" <(\d+)>', definitions)[1]
    assert re.findall(r"(\d) \(", re.search(rf"GROUP +{merged} .*", definitions)[0]) == ["1", "2", "0"]
    assert re.search(r'<cart name="plane" ndims="2">\s*<dim[^>]* size="3"',
                     experiment.report.files["anchor.xml"].decode())

    bare = each_mpi.compile(PROGRAMS / "counts.c", tmp_path / "bare", skin=None)
    assert experiment.result.stdout == run(*each_mpi.mpirun(3), bare, cwd=tmp_path, env=env).stdout
    assert "truncation" in experiment.result.stdout


def test_random_programs_behave_alike_and_match(each_mpi, tmp_path):
    program = each_mpi.compile(PROGRAMS / "random.c", tmp_path / "random", skin=None)
    env = yielding(each_mpi, tmp_path)
    for seed, ranks, steps in (1, 2, 400), (2, 3, 100), (3, 4, 60):
        expected = run(*each_mpi.mpirun(ranks), program, seed, steps, env=env).stdout
        experiment = each_mpi.measure(tmp_path / f"seed{seed}", ranks, program, seed, steps, env=env)
        assert experiment.result.stdout == expected
        assert problems(experiment) == []
        messages, size = map(int, expected.split()[1:])
        assert [experiment.total(f"comms_{side}") + experiment.total(f"syncs_{side}")
                for side in ("send", "recv")] == [messages, messages]
        assert experiment.total("bytes_sent") == experiment.total("bytes_rcvd") == size
        assert experiment.total("bytes_cout") == experiment.total("bytes_cin") > 0


def test_calls_of_mpi_4(each_mpi, tmp_path):
    experiment = record(each_mpi, tmp_path, "newer.c", 2)
    if "used" not in experiment.result.stdout:
        pytest.skip("this library does not have MPI 4")
    assert problems(experiment) == []
    assert experiment.total("bytes_rcvd", "MPI_Sendrecv") == 24
    assert experiment.total("bytes_cin", "MPI_Allgatherv") == 24
    assert experiment.total("bytes_rcvd", "MPI_Wait") == 40
    assert experiment.total("bytes_cin", "MPI_(Start|Wait)") == 2 * 3 * 8


def functions(library):
    symbols = (line.split() for line in run("nm", "-D", "--defined-only", library).stdout.splitlines())
    return {name for _, kind, name in symbols if kind in "TW"}


def test_every_function_of_the_library_is_wrapped(each_mpi, tmp_path):
    program = each_mpi.compile(PROGRAMS / "bindings.F90", tmp_path / "bindings", "-DBINDING=3", "-w",
                               "-Wl,--no-as-needed", skin=None)
    libraries = re.findall(r"libmpi\S* => (\S+)", run("ldd", program).stdout)
    exported = set().union(*map(functions, libraries))
    finder = each_mpi.compile(PROGRAMS / "finder.c", tmp_path / "finder", "-ldl", skin=None, mpi=False)
    ours = set(run(finder, *libraries, input="\n".join(exported) + "\n",
                   env={"LD_PRELOAD": str(each_mpi.build / "lib/libtarry-mpi.so")}).stdout.split())

    calls = {name for name in exported if name.startswith("MPI_") and not re.search("_f(08)?$", name)}
    calls = {name for name in calls if not LEFT_OUT.fullmatch(name)}
    assert len(calls) > 350
    assert calls - ours == set() and {"P" + name for name in calls} & exported <= ours

    stems = {name.lower() for name in calls}
    entries = {name for name in exported
               if re.sub(r"(_f08(ts)?(_large)?|_cptr)?_$", "", name) in stems and name.endswith("_")}
    assert len(entries) > 700
    assert entries - ours == set()


def test_ranks_share_an_experiment_without_scan(each_mpi, tmp_path):
    program = each_mpi.compile(PROGRAMS / "random.c", tmp_path / "random")
    run(*each_mpi.mpirun(2), program, 4, 20, cwd=tmp_path)
    [directory] = tmp_path.glob("*epik_*")
    run(each_mpi.scout, directory)
    experiment = support.Experiment(directory)
    assert experiment.facts["ranks"] == 2
    assert problems(experiment) == []


def test_a_rank_that_does_not_record_keeps_step(tools, tmp_path):
    program = tools.compile(PROGRAMS / "random.c", tmp_path / "random")
    (tmp_path / "file").touch()
    result = run(*tools.mpirun(1), program, 4, 20, ":", "-np", 1, shutil.which("env"),
                 f"EPK_DIRECTORY={tmp_path}/file/none", program, 4, 20, cwd=tmp_path)
    assert len(result.stdout.split()) == 3


def test_an_exception_from_an_error_handler_ends_the_call(tools, tmp_path):
    experiment = record(tools, tmp_path, "throws.cpp", 1)
    assert experiment.result.stdout == "went on\n"
    assert experiment.total("visits", r"main/afterwards(\(\))?/MPI_Comm_size") == 1
    assert problems(experiment) == []
