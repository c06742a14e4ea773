"""Time in compiled code below Python functions, in Python's own lines, and asleep."""
import ctypes
import time

kernels = ctypes.CDLL("./libkernels.so")


def solve():
    kernels.driver()


def interpret():
    end = time.time() + 0.5
    while time.time() < end:
        sum(range(20000))  # interpret


def rest():
    time.sleep(0.5)  # rest


solve()
interpret()
rest()
