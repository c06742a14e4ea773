"""How the recorder gets between a program and its MPI, and stays out where it cannot."""
import re
import shutil
from pathlib import Path

import pytest

from mpi_support import PROGRAMS, problems
from support import MPICH, Experiment, Toolset, needs, run

PLANTED = PROGRAMS / "planted_barrier.c"
HALF_A_SECOND = pytest.approx(0.5, rel=0.3)


def lines(result):
    """MPICH writes a line in pieces, so the ranks' may mix."""
    return sorted(re.findall(r"size \d value \S+?(?=size|\s|layer)", result.stdout))


def library_of(program):
    return re.search(r"libmpi(?:ch)?\.so\S* => (\S+)", run("ldd", program).stdout)[1]


@pytest.fixture
def only(tools, tmp_path):
    """Makes a copy of the installation that was built for one family of MPI."""
    def install(family):
        for part in "bin", "lib", "libexec", "include":
            shutil.copytree(tools.build / part, tmp_path / "tree" / part, symlinks=True)
        for build in (tmp_path / "tree/lib/tarry/mpi").iterdir():
            if not build.name.startswith(family):
                build.unlink() if build.is_symlink() else shutil.rmtree(build)
        return Toolset(tmp_path / "tree", ".mpich")
    return install


def test_a_process_without_mpi_gets_neither_its_library_nor_its_names(tools, tmp_path):
    (tmp_path / "probe.c").write_text("""#include <stdio.h>
        #include <stdlib.h>
        int MPI_Init() __attribute__((weak)), PMPI_Send() __attribute__((weak));
        int main(void) { printf("%d\\n", MPI_Init || PMPI_Send); fflush(stdout);
            return system("cat /proc/self/maps"); }""")
    program = tools.compile(tmp_path / "probe.c", tmp_path / "probe", skin=None, mpi=False)
    output = tools.measure(tmp_path / "e", None, program).result.stdout
    assert output.startswith("0\n") and "libtarry-mpi.so" in output
    assert not re.search("libmpi|libopen-|adapter", output)


@pytest.mark.parametrize("place", ["library", "program", "skin", "preloaded"])
def test_a_layer_runs_and_what_reaches_mpi_is_seen(each_mpi, tmp_path, place):
    layer = each_mpi.compile(PROGRAMS / "layer.c", tmp_path / "liblayer.so", "-shared", "-fPIC", skin=None)
    linked = {"library": [layer], "preloaded": []}.get(place, [PROGRAMS / "layer.c"])
    program = each_mpi.compile(PLANTED, tmp_path / "app", *linked, skin=() if place == "skin" else None)
    experiment = each_mpi.measure(tmp_path / "e", 2, program, env={"LD_PRELOAD": str(layer) * (place == "preloaded")})
    assert lines(experiment.result) == ["size 1 value 42"] * 2 and problems(experiment) == []
    assert experiment.total("bytes_rcvd", "MPI_Recv", rank=1) == 8000 and experiment.total("bytes_cin") == 0
    assert experiment.total("mpi_barrier_wait", rank=1) == HALF_A_SECOND


def test_a_layer_that_looks_for_the_next_definition(each_mpi, tmp_path):
    layer = each_mpi.compile(PROGRAMS / "next_layer.c", tmp_path / "liblayer.so", "-shared", "-fPIC", skin=None)
    program = each_mpi.compile(PLANTED, tmp_path / "app", skin=None)
    experiment = each_mpi.measure(tmp_path / "e", 2, "sh", "-c", f"LD_PRELOAD={layer}:$LD_PRELOAD exec {program}")
    assert experiment.result.stdout.count("layer") == 2
    assert experiment.total("mpi_barrier_wait", rank=1) == HALF_A_SECOND


@pytest.mark.parametrize("flags", [["-no-pie", "-fno-pic"], ["-Wl,-z,now", "-fno-plt"], ["-pg"]])
def test_however_the_program_was_linked(each_mpi, tmp_path, flags):
    program = each_mpi.compile(PLANTED, tmp_path / "app", *flags, skin=None)
    assert each_mpi.measure(tmp_path / "e", 2, program).total("mpi_barrier_wait", rank=1) == HALF_A_SECOND


def test_mpi_through_dlopen_and_dlsym(each_mpi, tmp_path):
    library = library_of(each_mpi.compile(PLANTED, tmp_path / "linked", skin=None))
    program = each_mpi.compile(PLANTED, tmp_path / "app", "-DLOADED", "-ldl", "-Wl,--as-needed", skin=None)
    assert "libmpi" not in run("ldd", program).stdout
    experiment = each_mpi.measure(tmp_path / "e", 2, program, library)
    assert lines(experiment.result) == ["size 2 value 42"] * 2
    assert experiment.total("mpi_barrier_wait", rank=1) == HALF_A_SECOND


@needs("mpicc.mpich")
def test_sessions_alone(tmp_path):
    experiment = MPICH.measure(tmp_path / "e", 2, MPICH.compile(PLANTED, tmp_path / "app", "-DSESSION", skin=None))
    assert experiment.facts["ending"]["kind"] == "normal" and problems(experiment) == []
    assert experiment.total("mpi_barrier_wait", rank=1) == HALF_A_SECOND


@pytest.mark.skipif(not Path("/usr/include/mumps_seq/mpi.h").exists(), reason="sequential MUMPS is not installed")
@pytest.mark.parametrize("skin", [None, ()])
def test_a_stand_in_for_mpi_is_left_alone(tools, tmp_path, skin):
    (tmp_path / "alone.c").write_text("""#include <mumps_seq/mpi.h>
        #include <stdio.h>
        int main(int argc, char **argv) { int rank = 1; MPI_Init(&argc, &argv); MPI_Comm_rank(MPI_COMM_WORLD, &rank);
            printf("rank %d\\n", rank); return MPI_Finalize(); }""")
    program = tools.compile(tmp_path / "alone.c", tmp_path / "alone", "-lmpiseq_seq", skin=skin, mpi=False)
    result = tools.measure(tmp_path / "e", None, program).result
    assert result.stdout == "rank 0\n" and "tarry:" not in result.stderr


@pytest.mark.parametrize("measured", [0, 1])
def test_a_rank_without_the_recorder_is_unharmed_and_missing(each_mpi, tmp_path, measured):
    first, second = (each_mpi.compile(PLANTED, tmp_path / f"app{rank}", skin=() if rank == measured else None)
                     for rank in (0, 1))
    result = run(*each_mpi.mpirun(1), first, ":", "-np", 1, second, cwd=tmp_path)
    assert lines(result) == ["size 2 value 42"] * 2 and result.stderr.count("this run was recorded") == 1
    [directory] = tmp_path.glob("*epik_*")
    assert f"Events of rank {1 - measured} are missing" in run(each_mpi.square, "-s", directory).stdout


def test_jobs_of_one_size_side_by_side_stay_apart(each_mpi, tmp_path):
    for name in "ab":
        each_mpi.compile(PLANTED, tmp_path / name, skin=None)
    launch = " ".join(each_mpi.mpirun(2))
    # The first job's second rank starts after both of the second job's.
    late = f"{' '.join(each_mpi.mpirun(1))} ./a : -np 1 sh -c 'sleep 1; exec ./a'"
    each_mpi.measure(tmp_path / "e", None, "sh", "-c", f"{late} & sleep 0.4; TMPDIR=$PWD {launch} ./b; wait")
    jobs = [Experiment(tmp_path / "e"), Experiment(tmp_path / "e/job-2")]
    assert sorted({path.split("/")[0] for path in job.paths()} for job in jobs) in ([{"a"}, {"b"}], [{"b"}, {"a"}])
    assert [problems(job) for job in jobs] == [[], []]


def test_jobs_that_their_launcher_does_not_tell_apart(tools, tmp_path):
    program = tools.compile(PLANTED, tmp_path / "app", skin=None)
    launch = f"mpirun -np 2 env OMPI_MCA_orte_precondition_transports=1-1 sh -c 'unset OMPI_COMM_WORLD_SIZE; " \
             f"PALS_APID=7 exec {program}'"
    tools.measure(tmp_path / "e", None, "sh", "-c", f"{launch}; {launch}")
    for job in Experiment(tmp_path / "e"), Experiment(tmp_path / "e/job-2"):
        assert problems(job) == [] and job.total("mpi_barrier_wait", rank=1) == HALF_A_SECOND


@needs("mpicc.mpich")
def test_one_script_uses_two_mpis(tools, tmp_path):
    tools.compile(PLANTED, tmp_path / "a", skin=None)
    MPICH.compile(PLANTED, tmp_path / "b")
    tools.measure(tmp_path / "e", None, "sh", "-ec", "mpirun -np 2 ./a; mpirun.mpich -np 2 ./b")
    for job in Experiment(tmp_path / "e"), Experiment(tmp_path / "e/job-2"):
        assert job.total("mpi_barrier_wait", rank=1) == HALF_A_SECOND


@needs("mpicc.mpich")
@pytest.mark.parametrize("skin", [None, ()])
def test_an_mpi_without_an_adapter_runs_unmeasured(only, tmp_path, skin):
    tools = only("openmpi")
    program = tools.compile(PLANTED, tmp_path / "app", skin=skin)
    for scan in [[tools.scan]] + [[]] * (skin is not None):
        result = run(*scan, *tools.mpirun(2), program, cwd=tmp_path)
        assert lines(result) == ["size 2 value 42"] * 2
        assert re.fullmatch(r"tarry: the program runs unmeasured: Tarry has no adapter for the MPI library "
                            r"\S+libmpich\S+ .*make MORE_MPICC=\S+\n", result.stderr)
        assert not list(tmp_path.glob("*epik_*"))


def test_a_call_that_is_newer_than_the_adapter_stops_the_recording(tools, tmp_path):
    """The library stands in for a later release of Open MPI."""
    (tmp_path / "newer.c").write_text("""char ompi_mpi_comm_world[512];
        #define BOTH(name, body) int P##name(int *a, int *b, int *c) { body; return 0; } \\
            int name(int *a, int *b, int *c) { return P##name(a, b, c); }
        BOTH(MPI_Init,) BOTH(MPI_Finalize,) BOTH(MPI_Barrier_init, *c = 42)""")
    (tmp_path / "app.c").write_text("""#include <stdio.h>
        int MPI_Barrier_init(int *, int *, int *);
        int main(void) { int made; MPI_Barrier_init(0, 0, &made); printf("%d\\n", made); }""")
    library = tools.compile(tmp_path / "newer.c", tmp_path / "libmpi.so.40", "-shared", "-fPIC",
                            "-Wl,-soname,libmpi.so.40,-Bsymbolic", skin=None, mpi=False)
    program = tools.compile(tmp_path / "app.c", tmp_path / "app", library, f"-Wl,-rpath,{tmp_path}", mpi=False)
    builds = [path.name for path in (tools.build / "lib/tarry/mpi").glob("openmpi-*")]
    if any(not name.startswith("openmpi-4") for name in builds):
        pytest.skip("an adapter of this build knows the call")
    experiment = tools.measure(tmp_path / "e", None, program)
    assert experiment.result.stdout == "42\n"
    assert "recording has stopped, and the program goes on: the program calls MPI_Barrier_init" in \
        experiment.result.stderr
    assert "no adapter" in " ".join(experiment.facts["warnings"])


def test_scout_finds_the_mpi_of_its_launcher(each_mpi, tmp_path):
    each_mpi.measure(tmp_path / "e", 2, each_mpi.compile(PLANTED, tmp_path / "app", skin=None))
    # A file for each process, as a launcher may forward half a line of one rank and then another's.
    debug = f"LD_DEBUG=files LD_DEBUG_OUTPUT={tmp_path}/loaded"
    result = run(*each_mpi.mpirun(2), "sh", "-c", f"{debug} exec {each_mpi.scout} {tmp_path}/e")
    loaded = "".join(file.read_text() for file in tmp_path.glob("loaded.*"))
    assert len(re.findall("calling init: .*libtarry-transport", loaded)) == 2
    assert "one rank does all" not in result.stderr and (result.stdout + result.stderr).count("Analysed") == 1


@needs("mpicc.mpich")
def test_scout_under_an_unknown_mpi_works_once(tools, only, tmp_path):
    tools.measure(tmp_path / "e", 2, tools.compile(PLANTED, tmp_path / "app", skin=None))
    result = run(*MPICH.mpirun(3), only("openmpi").scout, tmp_path / "e")
    assert result.stderr.count("not built for this launcher's MPI, so one rank does all the work") == 1
    assert (result.stdout + result.stderr).count("Analysed") == 1


def test_a_freed_receive_raises_no_error_that_would_have_been_dropped(each_mpi, tmp_path):
    program = each_mpi.compile(PROGRAMS / "freed.c", tmp_path / "freed", skin=None)
    assert run(*each_mpi.mpirun(2), program).stdout.count("done") == 2
    experiment = each_mpi.measure(tmp_path / "e", 2, program)
    assert experiment.result.stdout.count("done") == 2 and problems(experiment) == []


def test_freed_receives_keep_later_messages_paired_when_the_run_fails(each_mpi, tmp_path):
    program = each_mpi.compile(PROGRAMS / "freed.c", tmp_path / "freed", skin=None)
    experiment = each_mpi.measure(tmp_path / "e", 2, program, "kill", status=None)
    assert experiment.total("mpi_latesender", "MPI_Recv", rank=1) == HALF_A_SECOND
    assert len(re.findall("^MPI_I?RECV ", experiment.events(), re.M)) == 3


@needs("mpicc.mpich")
@pytest.mark.parametrize("options", ["-genv LD_PRELOAD {}", "-env LD_PRELOAD={}", "-genvnone -genv LD_PRELOAD {}"])
def test_a_layer_that_hydra_preloads(tmp_path, options):
    layer = MPICH.compile(PROGRAMS / "layer.c", tmp_path / "liblayer.so", "-shared", "-fPIC", skin=None)
    program = MPICH.compile(PLANTED, tmp_path / "app", skin=None)
    experiment = MPICH.measure(tmp_path / "e", 2, *options.format(layer).split(), "-genv", "UCX_TLS=self,sm", program)
    assert lines(experiment.result) == ["size 1 value 42"] * 2
    assert experiment.total("mpi_barrier_wait", rank=1) == HALF_A_SECOND


def test_a_program_finds_its_library_by_the_address_of_a_call(each_mpi, tmp_path):
    (tmp_path / "app.c").write_text("""#define _GNU_SOURCE
        #include <dlfcn.h>
        #include <mpi.h>
        #include <stdio.h>
        int main(void) { Dl_info info; dladdr(MPI_Init, &info);
            printf("%s %d\\n", info.dli_fname, info.dli_saddr == MPI_Init); MPI_Init(0, 0); return MPI_Finalize(); }""")
    program = each_mpi.compile(tmp_path / "app.c", tmp_path / "app", skin=None)
    assert each_mpi.measure(tmp_path / "e", 1, program).result.stdout == f"{library_of(program)} 1\n"


def test_the_adapter_leaves_room_for_a_plugins_thread_local_data(tools, tmp_path):
    (tmp_path / "plugin.c").write_text("""__thread char data[1024] __attribute__((tls_model("initial-exec")));
        char *find(void) { return data; }""")
    (tmp_path / "app.c").write_text("""#include <dlfcn.h>
        #include <mpi.h>
        #include <stdio.h>
        int main(int argc, char **argv) { puts(dlopen(argv[1], RTLD_NOW) ? "loaded" : dlerror());
            MPI_Init(0, 0); return MPI_Finalize(); }""")
    plugin = tools.compile(tmp_path / "plugin.c", tmp_path / "plugin.so", "-shared", "-fPIC", skin=None, mpi=False)
    program = tools.compile(tmp_path / "app.c", tmp_path / "app", skin=None)
    assert tools.measure(tmp_path / "e", 1, program, plugin).result.stdout == "loaded\n"


@needs("mpicc.mpich")
def test_making_a_communicator_from_a_group_is_its_management(tmp_path):
    experiment = MPICH.measure(tmp_path / "e", 2, MPICH.compile(PLANTED, tmp_path / "app", "-DSESSION", skin=None))
    call = "MPI_Comm_create_from_group"
    assert experiment.total("mpi_mgmt_comm", call) == pytest.approx(experiment.total("time", call))
    assert experiment.total("time", call) > 0
