"""What the archive holds of each kind of OpenSHMEM call."""
import re

import pytest

from shmem_support import PROGRAMS, build, events_of, launch, measure, needs_shmem, only
from support import BUILD, run

pytestmark = needs_shmem
HEAP = 1 << 40


def word(constant):
    return str(constant).split(".")[-1]


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    program = build("calls.c", tmp_path_factory.mktemp("plain"), skin=False)
    return program, sorted(launch(3, program).stdout.splitlines())


@pytest.fixture(scope="module", params=["skin", "not rebuilt"])
def calls(request, plain, tmp_path_factory):
    """The experiment, its events, and the addresses of the program's variables."""
    folder = tmp_path_factory.mktemp("calls")
    program = build("calls.c", folder) if request.param == "skin" else plain[0]
    experiment = measure(folder, 3, program)
    listed = map(str.split, run("nm", "--defined-only", program).stdout.splitlines())
    symbols = {name: int(value, 16) for value, _, name in listed}
    symbols["heap"] = HEAP + int(re.search(r"heap at (-?\d+)", experiment.result.stdout)[1])
    return experiment, events_of(experiment), symbols


def place(event):
    return event.attributes.get("tarry:address"), event.attributes.get("tarry:extent")


def test_the_program_does_the_same_and_ends_normally_without_finalize(calls, plain):
    experiment = calls[0]
    assert len(plain[1]) == 3 and sorted(re.findall("^PE .*", experiment.result.stdout, re.M)) == plain[1]
    assert (experiment.facts["ending"]["kind"], experiment.facts["warnings"]) == ("normal", [])


def test_regions_have_roles_and_sites_and_none_is_the_librarys_own(calls):
    entered = [event for event in only(calls[1][0, 0], "Enter") if event.record.region.source_file == "SHMEM"]
    roles = {event.call: word(event.record.region.region_role) for event in entered}
    assert {word(event.record.region.paradigm) for event in entered} == {"SHMEM"}
    assert {"start_pes": "FUNCTION", "shmem_putmem": "RMA", "shmem_long_cswap": "ATOMIC", "shmalloc": "ALLOCATE",
            "shfree": "DEALLOCATE", "shmem_barrier": "BARRIER", "shmem_broadcast32": "COLL_ONE2ALL",
            "shmem_int_sum_to_all": "COLL_ALL2ALL"}.items() <= roles.items()
    lines = (PROGRAMS / "calls.c").read_text().splitlines()
    assert entered[-1].call == "shmem_finalize" and len(entered) > 40
    for event in entered[:-1]:
        line = lines[event.attributes["tarry:site"].line_number - 1]
        assert f"{event.call}(" in line.replace("shmem_p(", "shmem_long_p(")
    assert not [event for events in calls[1].values() for event in events if "MPI" in event.call + event.kind.upper()]


def test_puts_and_gets_have_their_bytes_and_one_address_on_all_pes(calls):
    _, events, at = calls
    for pe in range(3):
        transfers = only(events[pe, 0], "RmaPut", "RmaGet")
        assert [event.record.remote for event in transfers] == [(pe + 1) % 3] * 12 + [pe]
        assert [(event.call, event.kind, event.record.bytes, *place(event)) for event in transfers] == [
            ("shmem_long_put", "RmaPut", 24, at["table"] + 16, 24),
            ("shmem_put32", "RmaPut", 12, at["table"] + 64, 12),
            ("shmem_putmem", "RmaPut", 5, at["heap"] + 8, 5),
            ("shmem_long_iput", "RmaPut", 32, at["heap"] + 64, 80),
            ("shmem_long_p", "RmaPut", 8, at["table"], 8),
            ("shmem_long_get", "RmaGet", 16, None, None),
            ("shmem_iget64", "RmaGet", 32, None, None),
            ("shmem_long_g", "RmaGet", 8, None, None),
            ("shmem_long_put_nbi", "RmaPut", 16, at["heap"] + 256, 16),
            ("shmem_ctx_putmem_nbi", "RmaPut", 32, at["heap"] + 320, 32),
            ("shmem_ctx_long_get_nbi", "RmaGet", 24, None, None),
            ("shmem_ctx_get64_nbi", "RmaGet", 8, None, None),
            ("shmem_long_p", "RmaPut", 8, HEAP, 8)]


def test_each_transfer_completes_in_its_own_call_or_in_its_contexts_quiet(calls):
    events = calls[1][1, 0]
    ends = only(events, "RmaOpCompleteBlocking", "RmaOpCompleteNonBlocking", "RmaOpCompleteRemote")
    found = {start.call: [(end.kind.removeprefix("RmaOpComplete"), end.call) for end in ends
                          if end.record.matching_id == start.record.matching_id]
             for start in only(events, "RmaPut", "RmaGet", "RmaAtomic")}
    by_default = [("NonBlocking", "shmem_quiet"), ("Remote", "shmem_quiet")]
    assert found.pop("shmem_long_put_nbi") == found.pop("shmem_ctx_long_get_nbi") == by_default
    assert found.pop("shmem_ctx_putmem_nbi") == [("NonBlocking", "shmem_ctx_quiet"), ("Remote", "shmem_ctx_quiet")]
    assert found.pop("shmem_ctx_get64_nbi") == [("NonBlocking", "shmem_ctx_quiet")]
    assert len(found) == 17 and found == {call: [("Blocking", call)] for call in found}


def test_only_atomics_that_write_have_an_address(calls):
    _, events, at = calls
    counter, none = (at["counter"], 8), (None, None)
    assert [(word(event.record.type), event.record.bytes_sent, event.record.bytes_received, place(event))
            for event in only(events[2, 0], "RmaAtomic")] == [
        ("SWAP", 8, 0, counter), ("FETCH_AND_ADD", 8, 8, counter), ("FETCH_AND_INCREMENT", 8, 8, counter),
        ("COMPARE_AND_SWAP", 16, 8, counter), ("COMPARE_AND_SWAP", 16, 8, none), ("SWAP", 8, 8, counter),
        ("FETCH_AND_ACCUMULATE", 0, 8, none), ("INCREMENT", 8, 0, counter), ("ACCUMULATE", 8, 0, counter)]
    assert [(event.call, place(event)) for event in only(events[0, 0], "RmaWaitChange")] == [
        ("shmem_long_wait_until", counter)]


def test_collectives_are_on_the_window_of_their_active_set(calls):
    def described(pe):
        ends = only(calls[1][pe, 0], "RmaCollectiveEnd")
        assert [end.call for end in ends] == [begin.call for begin in only(calls[1][pe, 0], "RmaCollectiveBegin")]
        return [(end.call, word(end.record.collective_op), [each._ref for each in end.record.win.comm.group.members],
                 end.record.root, end.record.bytes_sent, end.record.bytes_received) for end in ends]

    none, everyone = 0xffffffff, [0, 1, 2]
    barrier = ("shmem_barrier_all", "BARRIER", everyone, none, 0, 0)
    for pe in everyone:
        even = [("shmem_barrier", "BARRIER", [0, 2], none, 0, 0),
                ("shmem_broadcast32", "BCAST", [0, 2], 1, *((20, 0) if pe else (0, 20)))]
        assert described(pe) == [
            ("shmalloc", "ALLOCATE", everyone, none, 0, 0), ("shmem_calloc", "ALLOCATE", everyone, none, 0, 0),
            barrier, barrier, ("shmem_sync_all", *barrier[1:]), *even * (pe != 1),
            ("shmem_int_sum_to_all", "ALLREDUCE", everyone, none, 24, 24),
            ("shmem_fcollect32", "ALLGATHER", everyone, none, 36, 36),
            ("shmem_collect32", "ALLGATHERV", everyone, none, 12 * (pe + 1), 0),
            ("shmem_alltoall32", "ALLTOALL", everyone, none, 48, 48), barrier, barrier,
            ("shfree", "DEALLOCATE", everyone, none, 0, 0), ("shmem_finalize", "DESTROY_HANDLE", everyone, none, 0, 0)]


def test_a_lock_has_one_id_and_one_holder_at_a_time(calls):
    _, events, at = calls
    held = []
    for pe in range(3):
        steps = only(events[pe, 0], "RmaRequestLock", "RmaAcquireLock", "RmaReleaseLock")
        assert [(step.kind, step.call, step.record.lock_id) for step in steps] == [
            ("RmaRequestLock", "shmem_set_lock", at["lock"]), ("RmaAcquireLock", "shmem_set_lock", at["lock"]),
            ("RmaReleaseLock", "shmem_clear_lock", at["lock"])]
        held.append((steps[1].record.time, steps[2].record.time))
    times = [time for span in sorted(held) for time in span]
    assert times == sorted(times)


def test_the_table_knows_every_call_of_the_standard():
    wrappers = (BUILD / "gen" / (BUILD / "lib/tarry/mpi/default").resolve().name / "shmem.c").read_text()
    unknown = [re.search(r"wrap_(\w+)", text)[1] for text in wrappers.split("\n\n") if "pe_call_is_unknown" in text]
    assert wrappers.count('.file = "SHMEM"') > 800 and [name for name in unknown if "shmemx_" not in name] == []
