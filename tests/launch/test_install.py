import os
import re
import shutil
import tempfile
from pathlib import Path

import pytest

from support import ROOT, USUAL_HWLOC, Experiment, needs, run

COMMANDS = ["skin", "scan", "scout", "square", "scalasca"]
NOBODY = 65534


def files_under(directory):
    return sorted(str(path.relative_to(directory)) for path in directory.rglob("*") if not path.is_dir())


@pytest.fixture
def home():
    """A directory outside pytest's, which other users cannot enter."""
    with tempfile.TemporaryDirectory(prefix="tarry home ") as path:
        if os.geteuid() == 0:
            os.chown(path, NOBODY, NOBODY)
        yield Path(path)


@pytest.mark.skipif(not (ROOT / ".git").exists(), reason="the source is not a git clone")
def test_from_a_clone_to_the_main_job_as_an_ordinary_user(home):
    user = {"user": NOBODY, "group": NOBODY, "extra_groups": []} if os.geteuid() == 0 else {}
    moved = home / "moved tree"

    def sh(line):
        env = {"HOME": str(home), "TMPDIR": "/tmp", "PATH": f"{moved}/bin:/usr/bin:/bin", "OMP_NUM_THREADS": "",
               "FOUND_MPICC": "", **USUAL_HWLOC}
        return run("sh", "-ec", line, cwd=home, env=env, timeout=900, **user)

    run("git", "clone", "-q", f"file://{ROOT}", home / "clone")
    run("make", "dist", cwd=home / "clone")
    sh("tar -xf clone/build/tarry-*.tar.gz")
    source = next(home.glob("tarry-*"))
    assert files_under(source) == sorted(run("git", "ls-files", cwd=home / "clone").stdout.splitlines())

    sh("cd tarry-*; make -j2 CFLAGS=-O0 install DESTDIR=\"$HOME/stage\" PREFIX='/opt/my tools'")
    sh("cp -a 'stage/opt/my tools' 'moved tree'; touch 'stage/opt/my tools/bin/theirs'")
    sh("cd tarry-*; make uninstall DESTDIR=\"$HOME/stage\" PREFIX='/opt/my tools'")
    assert files_under(home / "stage") == ["opt/my tools/bin/theirs"]
    sh("cd tarry-*; make install PREFIX='~/my own'")
    assert (home / "my own/bin/scan").exists()
    shutil.rmtree(source)
    shutil.rmtree(home / "clone")

    sh("cp 'moved tree'/share/doc/tarry/examples/solver/* .; make PREP=skin; mpicc -O2 solver.c -o plain -lm")
    for program in "solver", "plain":
        sh(f"scan mpirun -np 2 ./{program} 40")
        assert Experiment(home / f"epik_{program}_2_trace").total("visits", "MPI_Waitall") == 80
    assert "react" in sh("square -s epik_solver_2_trace").stdout


def test_a_path_that_the_loader_cannot_take_is_refused(tools, tmp_path):
    (tmp_path / "a:b/bin").mkdir(parents=True)
    result = run(shutil.copy(tools.scan, tmp_path / "a:b/bin"), "true", cwd=tmp_path, status=1)
    assert "a:b" in result.stderr and result.stderr.count("\n") == 1


@needs("man")
@pytest.mark.parametrize("command", COMMANDS)
def test_version_man_page_and_completion(tools, command):
    version = re.search(r"VERSION := (\S+)", (ROOT / "mk/config.mk").read_text())[1]
    assert version in run(tools.build / "bin" / command, "--version").stdout
    page = run("man", "--warnings", "-l", tools.build / f"share/man/man1/{command}.1", env={"MANWIDTH": "200"})
    assert "--version" in page.stdout and not page.stderr
    complete = 'source "$1"; COMP_WORDS=(x --vers); COMP_CWORD=1; _tarry "$2"; echo "${COMPREPLY[@]}"'
    assert run("bash", "-c", complete, "bash", tools.build / "share/bash-completion/completions" / command,
               tools.build / "bin" / command).stdout == "--version\n"


def test_the_manual_has_every_setting_as_the_table_does(tools):
    listed = re.findall(r"^  (EPK_\w+)=(.*)\n +(.*)", run(tools.scan, "-h").stdout, re.M)
    rows = [f"| `{name}` | {default or 'unset'} | {text} |" for name, default, text in listed]
    assert rows and re.findall(r"^\| `EPK_.*", (ROOT / "doc/settings.md").read_text(), re.M) == rows


@needs("mpicc.mpich")
def test_a_build_tree_remembers_its_compilers(tmp_path):
    def building(*variables):
        return run("make", "-n", "V=1", f"BUILD={tmp_path}", "FOUND_MPICC=", "transports", *variables, cwd=ROOT).stdout

    run("make", f"BUILD={tmp_path}", "CC=env cc", "MPICC=env mpicc", "MORE_MPICC=mpicc.mpich",
        tmp_path / "obj/compilers", cwd=ROOT)
    assert "description 'env cc' env mpicc >" in building() and "description 'env cc' mpicc.mpich >" in building()
    assert "description 'cc' mpicc >" in building("CC=cc", "MPICC=mpicc") and "mpich" not in building("MORE_MPICC=")


@pytest.mark.parametrize("variables, message", [
    (["MORE_MPICC=/absent/mpicc"], "/absent/mpicc does not compile a program that includes mpi.h"),
    (["MPICC=true"], "true does not compile"),
    (["PYTHON=false"], "The build needs Python 3.9 or later, and 'false' is not"),
])
def test_the_build_names_what_it_cannot_use(tmp_path, variables, message):
    result = run("make", f"BUILD={tmp_path}", *variables, tmp_path / "lib/tarry/mpi/default", "python-version",
                 cwd=ROOT, status=2)
    assert message in result.stderr


def test_optional_parts_with_old_headers_are_left_out(tmp_path):
    def planned(*variables):
        return run("make", "-n", f"BUILD={tmp_path}/build", *variables, cwd=ROOT).stdout

    (tmp_path / "Python.h").write_text("#define PY_VERSION_HEX 0x030608f0\n")
    (tmp_path / "omp-tools.h").write_text("enum { ompt_callback_master = 21 };\n")
    (tmp_path / "python3").write_text(f"#!/bin/sh\necho {tmp_path}\n")
    (tmp_path / "python3").chmod(0o755)
    usual, old = planned(), planned(f"PYTHON={tmp_path}/python3", f"OMPT_INCLUDE={tmp_path}/", "PKG_CONFIG=false",
                                    "OTF2_LIBS=-lotf2", "package_libs=")
    assert "_tarry.abi3.so" in usual and "ompt/tool.c" in usual
    assert "_tarry.abi3.so" not in old and "ompt/tool.c" not in old and "libtarry-threads.so" in old


def test_the_build_needs_no_headers_of_opencl_or_cupti(tmp_path):
    headers = "CL/cl.h", "CL/cl_icd.h", "CL/cl_layer.h", "cuda.h", "cupti.h", "nvtx3/nvToolsExt.h"
    for header in headers:  # found before the system's
        (tmp_path / header).parent.mkdir(exist_ok=True)
        (tmp_path / header).write_text("#error absent\n")
    make = "make", f"BUILD={tmp_path}/build", f"CPPFLAGS=-I{tmp_path}", "CFLAGS=-Werror", "FOUND_MPICC="
    plan = run(*make, "-n", "test-programs", cwd=ROOT).stdout
    assert "/libtarry.so" in plan and not re.search("libtarry-(opencl|cuda)|epik/(opencl|cuda)", plan)
    sources = {ROOT / name for name in re.findall(r" -c (\w\S*\.c) ", plan)}
    sources |= {header for source in sources for header in source.parent.glob("*.h")}
    needy = re.compile(r'#\s*include (<(CL/|cuda|cupti|nvtx)|"epik/(opencl|cuda)/)')
    assert len(sources) > 100 and [source for source in sources if needy.search(source.read_text())] == []
    absence = tmp_path / "build/obj/epik/devices/absence.o"
    run(*make, absence, cwd=ROOT)
    assert absence.read_bytes().count(b"Tarry was built without") == 2


def test_pkg_config_builds_an_annotated_program(tools, tmp_path):
    moved = tmp_path / "moved tree"
    for part in "lib", "include":
        shutil.copytree(tools.build / part, moved / part)
    (tmp_path / "marked.c").write_text("""#include <epik_user.h>
        int main(void) { EPIK_USER_REG(r, "phase"); EPIK_USER_START(r); EPIK_USER_END(r); return 0; }""")
    (tmp_path / "pattern.c").write_text("#include <tarry/pattern.h>\n")
    run("sh", "-ec", "eval cc marked.c $(pkg-config --cflags --libs tarry); eval cc -c pattern.c $(pkg-config "
        "--cflags tarry-pattern)", cwd=tmp_path, env={"PKG_CONFIG_PATH": str(moved / "lib/pkgconfig")})
    assert tools.measure(tmp_path / "e", None, "./a.out").total("visits", "phase") == 1


@needs("tclsh")
def test_the_module_file_finds_its_tree(tools):
    module = next((tools.build / "share/modulefiles/tarry").iterdir())
    result = run("tclsh", input=f"""proc module-whatis text {{}}
        proc prepend-path {{name value}} {{ puts "$name=$value" }}
        set ModulesCurrentModulefile {{{module}}}
        source $ModulesCurrentModulefile\n""")
    assert f"PATH={tools.build.resolve()}/bin" in result.stdout.splitlines() and not result.stderr


def test_libraries_export_only_their_interface(tools):
    libraries = list((tools.build / "lib").glob("*.so")) + list(tools.build.glob("lib/tarry/mpi/*/*adapter.so"))
    ours = {"libtarry.so": r"epk_|tarry_|epik_|scorep_|__return__$|__gmon_start__$|__cyg_profile_",
            "libtarry-io.so": r"__isoc23_",  # a newer C library's
            "libtarry-threads.so": r"gomp_|omp_|ompt_|pomp2?_|pthread_"
                                   r"|__kmpc_(doacross_(init|wait|post)|omp_task_with_deps)$"}
    assert set(ours) <= {library.name for library in libraries}
    libc = run("cc", "-print-file-name=libc.so.6").stdout.strip()
    libcxx = run("c++", "-print-file-name=libstdc++.so").stdout.strip()
    interposed = {name.split("@")[0] for name in run("nm", "-Dj", "--defined-only", libc, libcxx).stdout.split()}
    for library in libraries:
        names = {name.split("@")[0] for name in run("nm", "-Dj", "--defined-only", library).stdout.split()}
        pattern = re.compile(ours.get(library.name, "epk_"), re.I)
        assert not {name for name in names - interposed if not pattern.match(name)}, library.name


@needs("dpkg-query")
@pytest.mark.parametrize("uid, installs", [(0, True), (1000, False)])
def test_missing_packages_are_installed_or_named(tmp_path, uid, installs):
    for name, text in {"id": f"echo {uid}", "sudo": "exit 1", "apt-get": f'echo "$@" >>{tmp_path}/calls'}.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{text}\n")
        (tmp_path / name).chmod(0o755)
    command = ["sh", ROOT / "mk/packages.sh", "dpkg", "awk"]
    env = {"PATH": f"{tmp_path}:{os.environ['PATH']}"}
    assert run(*command, env=env).stdout == "" and not (tmp_path / "calls").exists()
    result = run(*command, "tarry-absent", env=env, status=0 if installs else 1)
    assert ": tarry-absent\n" in result.stdout + result.stderr
    assert (tmp_path / "calls").exists() == installs
    assert not installs or (tmp_path / "calls").read_text().endswith("--no-install-recommends tarry-absent\n")
