"""The listing is written in C and the page in JavaScript; they must word a number alike."""
import json

from support import BUILD, ROOT, needs, run

NUMBERS = [sign * digits * 10.0**power for sign in (1, -1) for power in range(-10, 17)
           for digits in (1, 1.125, 1.25, 2.5, 3.75, 4.9, 7.654321, 9.994, 9.996)] + [0, 0.5, 0.125, 0.375, 1234.5]
RANKS = [[], [[3, 3]], [[0, 1]], [[0, 3], [7, 7]], [[i, i + 1] for i in range(0, 30, 3)]]


@needs("node")
def test_listing_and_page_word_numbers_and_ranks_alike(tmp_path):
    (tmp_path / "say.js").write_text((ROOT / "tools/square/page/browser/elements.js").read_text() + f"""
        for (const x of {json.dumps(NUMBERS)})
            console.log([...["sec", "bytes", "occ"].map((unit) => amount(x, unit)), percent(x),
                         counted(x, "call")].join("|"));
        for (const ranges of {json.dumps(RANKS)}) console.log(rankList(ranges));""")
    listing = run(BUILD / "tests/say", *map(json.dumps, NUMBERS + RANKS)).stdout.splitlines()
    assert run("node", tmp_path / "say.js").stdout.splitlines() == listing
    assert listing[-2:] == ["ranks 0-3, 7", "20 ranks (0-1, 3-4, 6-7, 9-10, ...)"]
