"""Two hosts made of network, UTS and time namespaces, joined by a veth pair and by nothing else."""
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from support import Experiment, run

HERE = Path(__file__).parent
CLOCK_SHIFT = 100
ADDRESSES = {"near": "10.77.0.1", "far": "10.77.0.2"}


@pytest.fixture
def hosts(tmp_path):
    """Maps each host to the command that enters it."""
    probe = ["unshare", "-m", "-n", "-u", "-T", "--monotonic", str(CLOCK_SHIFT), "-f", "true"]
    spaces = {host: f"tarry-{host}-{os.getpid()}" for host in ADDRESSES}
    if not shutil.which("ip") or subprocess.run(probe, capture_output=True).returncode:
        pytest.skip("no right to make namespaces")
    try:
        for space in spaces.values():
            if run("ip", "netns", "add", space, status=None).returncode:
                pytest.skip("no right to name network namespaces")
        run("ip", "-n", spaces["near"], "link", "add", "wire", "type", "veth", "peer", "wire", "netns", spaces["far"])
        entries = {}
        for shift, (host, space) in enumerate(spaces.items()):
            run("ip", "-n", space, "address", "add", f"{ADDRESSES[host]}/24", "dev", "wire")
            for link in "lo", "wire":
                run("ip", "-n", space, "link", "set", link, "up")
            entries[host] = tmp_path / host
            entries[host].write_text(
                f"#!/bin/sh\nexec ip netns exec {space} unshare -u -T --monotonic {shift * CLOCK_SHIFT} -f "
                f"""sh -c 'hostname {host} && exec "$@"' sh "$@"\n""")
            entries[host].chmod(0o755)
        yield entries
    finally:
        for space in spaces.values():
            run("ip", "netns", "delete", space, status=None)


def across(tools, hosts, tmp_path, *program):
    # Like ssh, the agent passes on no environment. It notes the programs that run on the far host.
    agent = tmp_path / "agent"
    agent.write_text(f"""#!/bin/sh
        shift
        echo started >>{tmp_path}/logins
        exec env -i PATH="$PATH" HOME={tmp_path} {hosts['far']} sh -c "$*"\n""")
    agent.chmod(0o755)
    return run(hosts["near"], tools.scan, "-e", "e", "mpirun", "--mca", "plm_rsh_agent", agent,
               "--host", f"{ADDRESSES['far']},{ADDRESSES['near']}", "-np", 2, *program, cwd=tmp_path,
               env={"EPK_TSC": "0", "EPK_METRICS": "ru_minflt", "OMPI_MCA_btl": "self,tcp",
                    "OMPI_MCA_btl_tcp_if_include": "wire", "OMPI_MCA_oob_tcp_if_include": "wire"})


def with_wrong_clocks(tools, tmp_path, offset, drift):
    """A command that sets the clocks of rank 1 wrong."""
    library = tools.compile(HERE / "wrong_clocks.c", tmp_path / "clocks.so", "-shared", "-fPIC", f"-DOFFSET={offset}",
                            f"-DDRIFT={drift}", skin=None, mpi=False)
    return ["sh", "-c", f'test $PMIX_RANK = 0 || export LD_PRELOAD=$LD_PRELOAD:{library}; exec "$@"', "sh"]


@pytest.mark.parametrize("offset, drift", [(0, 0), (0.6, 0), (-0.6, 0), (-200000, 0), (7200, 0.05)])
def test_a_run_across_two_hosts(tools, hosts, tmp_path, offset, drift):
    program = tools.compile(HERE / "planted.c", tmp_path / "app", skin=None)
    result = across(tools, hosts, tmp_path, *with_wrong_clocks(tools, tmp_path, offset, drift), program, 1000)
    assert sorted(re.findall(r"on (\w+),", result.stdout)) == ["far", "near"]
    assert "scan:" not in result.stderr
    assert (tmp_path / "logins").read_text() == "started\n" * 2  # the program, then the analyzer

    experiment = Experiment(tmp_path / "e")
    assert experiment.total("mpi_barrier_wait", rank=1) == pytest.approx(1, rel=0.2)
    assert experiment.total("time") < CLOCK_SHIFT / 2
    assert all(experiment.total("ru_minflt", rank=rank) > 0 for rank in (0, 1))
    anchor = run("tar", "-xOf", tmp_path / "e/trace.cubex", "anchor.xml").stdout
    assert "<name>near</name>" in anchor and "<name>far</name>" in anchor


@pytest.mark.parametrize("drift", [0.1, -0.1])
def test_drift_makes_no_wait_and_hides_none(tools, hosts, tmp_path, drift):
    """Over 4 s the clocks part by 0.4 s. Many collectives on a copy of the world, then one late message."""
    (tmp_path / "app.c").write_text("""#include <mpi.h>
        #include <unistd.h>
        int main(int argc, char **argv) { int rank, sum; MPI_Comm copy; MPI_Init(&argc, &argv);
            MPI_Comm_dup(MPI_COMM_WORLD, &copy); MPI_Comm_rank(copy, &rank);
            for (int i = 0; i < 300; i++) { usleep(10000); MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, copy); }
            usleep(rank ? 0 : 1000000);
            rank ? MPI_Recv(&sum, 1, MPI_INT, 0, 0, copy, MPI_STATUS_IGNORE) : MPI_Send(&sum, 1, MPI_INT, 1, 0, copy);
            return MPI_Finalize(); }""")
    program = tools.compile(tmp_path / "app.c", tmp_path / "app", skin=None)
    across(tools, hosts, tmp_path, *with_wrong_clocks(tools, tmp_path, 50, drift), program)
    experiment = Experiment(tmp_path / "e")
    assert experiment.total("mpi_latesender", rank=1) == pytest.approx(1, rel=0.07)
    sent, received = (int(re.search(rf"^MPI_{kind} +\d+ +(\d+)", experiment.events(), re.M)[1])
                      for kind in ("SEND", "RECV"))
    assert received - sent == pytest.approx(0, abs=5e7)  # in the trace itself, before any correction


def test_a_rank_that_always_leaves_late_shifts_no_clock(tools, hosts, tmp_path):
    (tmp_path / "app.c").write_text("""#include <mpi.h>
        #include <unistd.h>
        int rank;
        void slow(void *in, void *out, int *count, MPI_Datatype *type) { usleep(rank ? 200000 : 0); }
        int main(int argc, char **argv) { int sum; MPI_Op op; MPI_Init(&argc, &argv);
            MPI_Comm_rank(MPI_COMM_WORLD, &rank); MPI_Op_create(slow, 1, &op);
            for (int i = 0; i < 8; i++) { MPI_Allreduce(&rank, &sum, 1, MPI_INT, op, MPI_COMM_WORLD);
                rank ? MPI_Send(0, 0, MPI_INT, 0, 0, MPI_COMM_WORLD)
                     : MPI_Recv(0, 0, MPI_INT, 1, 0, MPI_COMM_WORLD, 0); }
            return MPI_Finalize(); }""")
    across(tools, hosts, tmp_path, tools.compile(tmp_path / "app.c", tmp_path / "app", skin=None))
    assert Experiment(tmp_path / "e").total("mpi_latesender", rank=0) == pytest.approx(1.6, rel=0.25)
