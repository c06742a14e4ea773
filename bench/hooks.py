"""What is left of Clang's hooks in a throttled function."""
import shutil

from harness import DEFAULT_LIMIT, PROGRAMS, Bench, number_after

RUNS = 5


def throttled_call(bench: Bench, work: str, flags: list[str], most: float | None) -> None:
    bench.run("clang", "-O2", *flags, PROGRAMS / "small_calls.c", "-o", "bare")
    bench.run("skin", "clang", "-O2", *flags, PROGRAMS / "small_calls.c", "-o", "hooked")
    pairs = [(bench.run("./bare"), bench.record("./hooked", env=DEFAULT_LIMIT)) for _ in range(RUNS)]

    def fastest(label: str, side: int) -> float:
        return min(number_after(f"ns_{label}", pair[side]) for pair in pairs)

    stamp = fastest("stamp", 0)
    for arguments in "integers", "reals":
        bare, hooked = fastest(arguments, 0), fastest(arguments, 1)
        bench.row(f"{work}, passing {arguments}",
                  f"{hooked:.2f} ns; bare {bare:.2f} ns; a timestamp read {stamp:.2f} ns",
                  (hooked - bare) / stamp, "timestamp reads added", most)


def run(bench: Bench) -> None:
    if not shutil.which("clang"):
        bench.skip("Throttled call with Clang", "clang is not installed")
        return
    throttled_call(bench, "Throttled call with Clang", [], 0.15)
    throttled_call(bench, "Throttled call with Clang and -ffunction-sections", ["-ffunction-sections"], None)
