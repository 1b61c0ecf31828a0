"""Rounds of measurements, and the table that sums them up."""

import operator
import statistics
from collections import defaultdict
from collections.abc import Callable, Mapping

Round = Mapping[str, float]


def spread(values: list[float], digits: int) -> str:
    return f"{statistics.median(values):.{digits}f} ({min(values):.{digits}f} to {max(values):.{digits}f})"


class Figures:
    """Each contender runs once a round, in an order that rotates, so that drift hits them alike."""

    def __init__(self, rounds: int, contenders: Mapping[str, Callable[[], Round]]) -> None:
        self.values: dict[tuple[str, str], list[float]] = defaultdict(list)
        names = list(contenders)
        for number in range(rounds):
            for name in names[number % len(names):] + names[:number % len(names)]:
                for measure, value in contenders[name]().items():
                    self.values[measure, name].append(value)

    def subtract(self, measure: str, base: str, result: str) -> None:
        """Makes the measure `result`: what each other contender had over `base`, within each round."""
        for (its_measure, name), values in list(self.values.items()):
            if its_measure == measure and name != base:
                self.values[result, name] = list(map(operator.sub, values, self.values[measure, base]))

    def show(self, measure: str, title: str, digits: int = 0) -> None:
        print(f"\n{title}")
        for (its_measure, name), values in self.values.items():
            if its_measure == measure:
                print(f"  {name:44} {spread(values, digits)}")

    def compare(self, measure: str, name: str, other: str, most: float | None = None) -> None:
        """The ratio within each round. There is none if a quarter of the rounds saw no cost."""
        ones, others = self.values[measure, name], self.values[measure, other]
        if min(statistics.quantiles(values * 2)[0] for values in (ones, others)) <= 0:
            print(f"  {name} / {other}: lost in the noise")
            return
        ratios = [one / two for one, two in zip(ones, others, strict=True) if two > 0]
        line = f"  {name} / {other}: {spread(ratios, 2)}"
        print(line if most is None else f"{line}, {verdict(statistics.median(ratios), most)}")

    def limit(self, measure: str, name: str, most: float) -> None:
        print(f"  {name}: {verdict(statistics.median(self.values[measure, name]), most)}")


def verdict(value: float, most: float) -> str:
    return f"target {most:g}: {'met' if value <= most else 'MISSED'}"
