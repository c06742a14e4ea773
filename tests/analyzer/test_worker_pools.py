"""The tasks of a pool within a rank."""
import pytest

from traces import PTHREAD, Trace, number, record


def test_the_word_to_stop_is_no_task_of_the_batch(tmp_path):
    """The worker of the long task comes back late, and so finds it without waiting."""
    trace = Trace(1, end=19)
    threads, mark = trace.team(0, 1, 2, paradigm=PTHREAD), number(trace.parameters, "pool_task")
    for thread, tasks in (1, [(0, 2), (2, 4), (4, 6), (6, 18), (18.04, 18.041)]), (2, [(0, 2), (2, 4), (4, 6)]):
        trace[0].call("pthread_create", 0, 0, [record("ThreadCreate", threads, thread)])
        worker = trace[0, thread].at(0, record("ThreadBegin", threads, thread)).enter("serve", 0)
        for begin, end in tasks:
            worker.at(begin, record("ParameterUnsignedInt", mark, 1)).call("job", begin, end)
            worker.at(end, record("ParameterUnsignedInt", mark, 0))
        worker.leave("serve", end + 0.01).at(end + 0.01, record("ThreadEnd", threads, thread))
    for thread, begin, end in (2, 0, 6.01), (1, 6.01, 18.051):
        trace[0].call("pthread_join", begin, end, last=[record("ThreadWait", threads, thread)])
    finding = trace.analyse(tmp_path).findings["replay"]["findings"][0]
    gains = {each["remedy"]: each["gain_seconds"] for each in finding["remedies"]}
    assert gains.get("longest_task_first") == pytest.approx(6, rel=0.02)
