"""Reads timeline.json independently of the page. Times are seconds."""
import json
from collections import Counter, namedtuple

DIGITS = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"
ACTIVITIES = ["work", "mpi", "runtime", "waiting", "idle", "untraced", "mixed"]
Span = namedtuple("Span", "begin end name shares")
Wait = namedtuple("Wait", "location begin seconds metric name cause cause_time cause_name")
Line = namedtuple("Line", "source target begin end")


class Numbers:
    def __init__(self, text):
        self.values, number, factor = [], 0, 1
        for digit in map(DIGITS.index, text):
            number, factor = number + digit % 32 * factor, factor * 32
            if digit < 32:
                self.values.append(number)
                number, factor = 0, 1
        self.values.reverse()

    def __bool__(self):
        return bool(self.values)

    def next(self):
        return self.values.pop()

    def after(self, last):
        size, is_negative = divmod(self.next(), 2)
        return last - size if is_negative else last + size


class Sheet:
    def __init__(self, timeline, stored):
        self.timeline, self.stored, self.tick = timeline, stored, 1 / timeline.stored["ticks_per_second"]
        self.begin, self.end, self.unit = (stored[key] * self.tick for key in ("begin", "end", "unit"))
        self.bin, self.is_exact = stored["bin"], stored.get("is_exact")

    @property
    def rows(self):
        numbers, rows, location = Numbers(self.stored["spans"]), {}, 0
        while numbers:
            location, ticks = numbers.after(location), self.stored["begin"]
            rows[location] = []
            for _ in range(numbers.next()):
                (length, activity), name = divmod(numbers.next(), 8), self.timeline.name(numbers.next())
                shares = {ACTIVITIES[activity]: 1}
                if "mixed" in shares:
                    shares = {each: numbers.next() / 100 for each in ACTIVITIES[:4]}
                end = min(ticks + length * self.stored["unit"], self.stored["end"])
                rows[location].append(Span(ticks * self.tick, end * self.tick, name, shares))
                ticks = end
        return rows

    def seconds(self, by_name=False):
        """By location and activity, or call. A row of several locations has their mean."""
        sums = Counter()
        for location, spans in self.rows.items():
            for span in spans:
                for activity, share in span.shares.items():
                    sums[location, span.name if by_name else activity] += share * (span.end - span.begin)
        return sums

    @property
    def waits(self):
        numbers, waits, location, ticks = Numbers(self.stored["waits"]), [], 0, 0
        while numbers:
            location, ticks, length = numbers.after(location), numbers.after(ticks), numbers.next()
            (metric, has_cause), name = divmod(numbers.next(), 2), self.timeline.name(numbers.next())
            cause = ((numbers.after(location), numbers.after(ticks + length) * self.tick,
                      self.timeline.name(numbers.next())) if has_cause else (None,) * 3)
            waits.append(Wait(location, ticks * self.tick, length * self.tick, self.timeline.stored["metrics"][metric],
                              name, *cause))
        return waits

    def lines(self, key):
        numbers, lines, target, ticks = Numbers(self.stored[key]), [], 0, 0
        while numbers:
            target = numbers.after(target)
            source, ticks = numbers.after(target), numbers.after(ticks)
            lines.append(Line(source, target, ticks * self.tick, (ticks + numbers.next()) * self.tick))
        return lines


class Timeline:
    def __init__(self, report):
        self.text = report.files["timeline.json"]
        self.stored = json.loads(self.text)
        self.names = {int(node.get("id")) + 1: path[-1] for node, path in report.paths.items()}
        self.sheets = [Sheet(self, stored) for stored in self.stored["sheets"]]
        self.scenes = self.stored["scenes"]

    def name(self, number):
        return self.names[number] if number else None
