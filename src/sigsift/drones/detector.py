"""Judging a window by its nearest example of a drone, and its nearest of other traffic.

A classifier divides all space between two classes, so it calls a good part of the traffic that it has never
seen a drone. Here a drone is only what lies near a drone's examples, and much nearer to them than to others.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from sigsift import store
from sigsift.checks import require_count, require_within
from sigsift.drones.extraction import LONGEST_WINDOW, SHORTEST_WINDOW, WINDOW
from sigsift.drones.statistics import DIRECTIONS, STATISTICS, feature_names
from sigsift.errors import InputError

VERDICTS = DRONE, OTHER, UNFAMILIAR = "drone", "other", "unfamiliar"
SIZES = "bytes of the network-layer packet"
RADIUS, MARGIN = 0.5, 1.75  # chosen on simulated traffic

# Differences well below these come from the link and the capture program, not from the application.
_GAP_FLOOR, _SIZE_FLOOR = 0.002, 32
_LARGEST_PACKET = 1500  # larger ones were joined by a network card
_WEIGHTS = np.tile(np.repeat([1, 2], 4), 2) / np.sqrt(2.5)  # sizes vary less than gaps, and count double
_PAIRS_AT_ONCE = 1 << 18


@dataclass(eq=False)
class DroneDetector(store.Model):
    """What `train` learns. Distances are the root mean square of the logarithms of ratios of statistics.

    A window is a drone if a drone's example is within `radius` and `margin` times nearer than any other.
    If not, it is other traffic if an example of that is within `radius`, and otherwise unfamiliar.
    """

    window: int = WINDOW
    radius: float = RADIUS
    margin: float = MARGIN

    def __post_init__(self) -> None:
        require_count(self.window, "window", LONGEST_WINDOW, SHORTEST_WINDOW)
        require_within(self.radius, "radius", "(0, 100]")
        require_within(self.margin, "margin", "[1, 100]")
        self.examples: dict[str, np.ndarray] = {}  # for each label, points as `locate` gives them
        self.trained_on: list[dict[str, Any]] = []  # for each capture: label, name, links, packets, windows

    def locate(self, values: np.ndarray) -> np.ndarray:
        """The points of rows of 54 features: the logarithms of each direction's mean, std, median and mad.

        Extremes and higher moments are left out, since one stray packet decides them.
        """
        if np.shape(values)[1:] != (width := len(feature_names()),):
            raise InputError(f"the detector takes rows of {width} features, not shape {np.shape(values)}")
        blocks = np.reshape(values, (len(values), len(DIRECTIONS), 2, len(STATISTICS)))
        gaps, sizes = blocks[:, :2, 0, :4].copy(), blocks[:, :2, 1, :4]
        # A direction with no gaps was silent for the whole window.
        gaps[:, :, ::2] += (gaps[:, :, :1] == 0) * blocks[:, 2:, 0, :1] * (self.window - 1)
        points = np.log(np.dstack([gaps + _GAP_FLOOR, np.minimum(sizes, _LARGEST_PACKET) + _SIZE_FLOOR]))
        return points.reshape(len(values), len(_WEIGHTS)) * _WEIGHTS

    def distances(self, values: np.ndarray) -> np.ndarray:
        """For rows of features, the distances to the nearest drone and to the nearest other traffic."""
        if not self.examples:
            raise InputError("the detector has not been trained; get one from train() or sigsift.load()")
        points = self.locate(values)
        return np.column_stack([nearest(points, self.examples[label]) for label in (DRONE, OTHER)])

    def judge(self, distances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each window's verdict, and a score from 0 to 1 that is above 0.5 for a drone."""
        to_drone, to_other = distances.T
        bound = np.minimum(to_other / self.margin, self.radius)
        scores = bound / (bound + to_drone + 1e-4)  # an example of both is no drone
        return np.select([scores > 0.5, to_other <= self.radius], [DRONE, OTHER], UNFAMILIAR), scores

    def predict(self, values: np.ndarray) -> np.ndarray:
        """The verdict on each row of features."""
        return self.judge(self.distances(values))[0]

    def describe(self) -> tuple[dict[str, Any], list[str]]:
        lines = [
            f"  {c['label']:6}{c['name']}: {c['windows']:,} windows, {' and '.join(c['links'])}"
            for c in self.trained_on
        ]
        title = f"A drone detector on windows of {self.window} packets, sized in {SIZES}; trained on"
        return {"parameters": self.parameters(), "sizes": SIZES, "trained_on": self.trained_on}, [
            title,
            *lines,
        ]

    def state(self) -> dict[str, np.ndarray]:
        return store.flatten({"examples": self.examples, "trained_on": self.trained_on, "sizes": SIZES})

    def restore(self, state: dict[str, np.ndarray]) -> Self:
        saved = store.unflatten(state)
        if saved["sizes"] != SIZES:
            raise InputError(f"measures packets in {saved['sizes']}, not in {SIZES}")
        self.examples = {label: saved["examples"][label].astype(float) for label in (DRONE, OTHER)}
        self.trained_on = saved["trained_on"]
        for points in self.examples.values():
            if points.shape[1:] != _WEIGHTS.shape or not (len(points) and abs(points).max() < 99):
                raise InputError("is damaged: its examples do not fit its settings")
        self.describe()  # which fails here, as damage, rather than later
        return self


def nearest(points: np.ndarray, examples: np.ndarray) -> np.ndarray:
    """Each point's root-mean-square distance to its nearest example."""
    norms, squares = (examples**2).sum(axis=1), np.empty(len(points))
    step = max(1, _PAIRS_AT_ONCE // len(examples))
    for start in range(0, len(points), step):
        block = points[start : start + step]
        products = -2 * block @ examples.T
        products += norms
        squares[start : start + step] = ((block - examples[products.argmin(axis=1)]) ** 2).mean(axis=1)
    return np.sqrt(squares)
