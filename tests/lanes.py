"""Shares the tests among xdist's workers, of which there are two for each core.

Many tests mostly wait for planted sleeps, and leave their core idle. But planted times do not hold if all workers
compute. So half of the workers begin with the tests of `SLEEPY`, and all end with those of `UNTIMED`.
"""
import functools
from collections import namedtuple

from xdist.scheduler import LoadScheduling

# Starts of test ids. Each list is played in its order, so that no worker is left alone with a long test at the end.
SLEEPY = """
    faults/ stretches/ extras/test_python_waiting threads/test_threads threads/test_dependences
    threads/test_semaphores threads/test_stuck_threads report/test_coverage report/test_scaling_runs report/test_when
""".split()
UNTIMED = """
    launch/test_install report/test_small_trees.py::test_call_paths recorder/test_endings recorder/test_portable
    report/test_page_explore report/test_page_timeline report/test_page_parts report/test_page.py
    recorder/test_kept_journals mpi/test_mpi_counts launch/test_skin analyzer/
""".split()

# Tests of one kin go to one worker, as they share fixtures. Kins are played in the order of these fields.
Kin = namedtuple("Kin", "untimed_place sleepy_place file")


def place_in(starts, test):
    """Counts from 1, and is 0 for a test that is not listed."""
    return next((place for place, start in enumerate(starts, 1) if test.startswith("tests/" + start)), 0)


@functools.cache
def kin_of(test):
    return Kin(place_in(UNTIMED, test), place_in(SLEEPY, test), test.partition("::")[0])


class Lanes(LoadScheduling):
    def check_schedule(self, node, duration=0):
        # A worker starts a test only when it knows the next one.
        while not node.shutting_down and len(self.node2pending[node]) < 2:
            batch = self.next_batch(node)
            if batch:
                self.pending[:] = [index for index in self.pending if index not in batch]
                self.node2pending[node] += batch
                node.send_runtest_some(batch)
            else:
                node.shutdown()

    def _send_tests(self, node, num):
        """How the base class hands out the first tests."""
        self.check_schedule(node)

    def next_batch(self, node):
        left = sorted((kin_of(self.collection[index]), index) for index in self.pending)
        if self.nodes.index(node) % 2:
            left = [(kin, index) for kin, index in left if kin.sleepy_place] or left
        batch = [index for kin, index in left if kin == left[0][0]]
        return batch[:len(self.pending) // self.numnodes + 1]
