"""journal_seeds.py DIRECTORY: writes streams of well-formed random records, which blind mutation would seldom find."""
import random
import sys
from pathlib import Path

TYPES = [*range(14), *range(32, 80), *range(128, 148), *range(176, 182), *range(192, 208)]
HALF = 1500


def general(chance, kind):
    fields = [chance.choice([0, 0, 1, 1, 2, 3, 8, 127]) for _ in range(chance.choice([1, 2, 3, 4, 6, 8, 10]))]
    blob = bytes(chance.choice(b"\0\0\0\1\2a") for _ in range(chance.choice([0, 8, 16, 48])))
    return bytes([0x80 | len(fields) << 2 | 3, kind, *fields, len(blob)]) + blob


def bind_record(chance):
    """Its fifth field is an adapter's type, which takes two bytes."""
    kind = chance.choice(range(128, 148))
    return bytes([6 << 2 | 3, 13, chance.randrange(4), chance.randrange(3), 0, 0, kind, 1, chance.randrange(4)])


def device_work(chance):
    """A command with some operations, which then have a chance to find it."""
    def record(kind, *fields):
        return bytes([len(fields) << 2 | 3, kind, *fields])

    def small(count):
        return [chance.choice([0, 1, 2, 3, 7, 127]) for _ in range(count)]

    number = chance.randrange(1, 16)
    records = record(176, number, *small(chance.randrange(4, 8)))
    for _ in range(chance.randrange(3)):
        records += record(180, 2 * number, *small(chance.choice([7, 9])))
    return records + record(chance.randrange(177, 180), number, *small(2))


def stream(chance):
    records = b""
    while len(records) < HALF - 100:
        enter, leave = bytes([chance.randrange(4) << 2 | 1, 0, 50, 20]), bytes([100, 0])
        records += chance.choice([enter, leave, general(chance, chance.randrange(7)), bind_record(chance),
                                  device_work(chance),
                                  *(general(chance, kind) for kind in chance.sample(TYPES, 3))])
    return records.ljust(HALF, b"\0")


for seed in range(256):
    chance = random.Random(seed)
    Path(sys.argv[1], str(seed)).write_bytes(bytes([seed, 128]) + stream(chance) + stream(chance))
