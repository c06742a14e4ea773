"""Prints the nanoseconds that one Python call takes: calls.py COUNT"""
import sys
import time


def call(number: int) -> int:
    return number + 1


def main(count: int) -> None:
    start = time.perf_counter_ns()
    for number in range(count):
        call(number)
    print("ns each:", (time.perf_counter_ns() - start) / count)


main(int(sys.argv[1]))
