"""Interest points in the Gaussian scale space: Harris-Laplace corners and DoG blobs."""

from abc import abstractmethod

import cv2
import numpy as np
from pydantic import Field, PositiveFloat, PositiveInt

from cuefuse._native.simd import compiled
from cuefuse.steps.costs import PIXELS_A_SECOND, Workload
from cuefuse.steps.keypoints import Keypoints, Points
from cuefuse.steps.picture import LEVELS_PER_OCTAVE, ScaleSpace, blur, level_sigma
from cuefuse.steps.roles import ImageContext, Sampler

_HARRIS_KAPPA = 0.05
# A curvature ratio of 10, as trace squared over determinant.
_EDGE_LIMIT = 12.1


class Detector(Sampler):
    """Keeps the strongest points found at any level."""

    job_stage = "keypoints"

    max_points: PositiveInt = Field(1000, description="Most points an image, strongest first.")
    max_sigma: PositiveFloat = Field(20.0, description="Largest scale, in pixels.")
    magnify: PositiveFloat = Field(1.0, description="Describe regions this much larger than found.")

    @abstractmethod
    def search(self, space: ScaleSpace, octave: int, level: int) -> np.ndarray:
        """Return rows of x, y, fractional level and strength, in the octave's own pixels."""

    def apply(self, image: ImageContext) -> Keypoints:
        space, found = image.picture.grey, []
        for octave, level in np.ndindex(space.n_octaves, LEVELS_PER_OCTAVE):
            points = self.search(space, octave, level)
            points[:, 2] = level_sigma(points[:, 2])
            points[:, :3] *= 2**octave
            found.append(points[points[:, 2] <= self.max_sigma])
        points = np.concatenate(found)
        strongest = np.sort(np.argsort(-points[:, 3], kind="stable")[: self.max_points])
        frames = points[strongest, :3] * np.array([1, 1, self.magnify], np.float32)
        return Keypoints.evenly((Points(frames),), image.picture.width, image.picture.height)

    def n_keypoints(self, workload: Workload) -> float:
        return self.max_points

    def most_keypoints(self, width: int, height: int) -> float:
        return self.max_points

    def image_seconds(self, workload: Workload) -> float:
        return 2 * workload.area / PIXELS_A_SECOND


class Blobs(Detector):
    """Extrema of the difference of Gaussians in position and scale (Lowe 2004), less edges."""

    threshold: PositiveFloat = Field(0.005, description="Least difference, for grey from 0 to 1.")

    def search(self, space: ScaleSpace, octave: int, level: int) -> np.ndarray:
        levels = tuple(space.level(octave, level + above) for above in range(4))
        return _blobs(levels, level + 1.5, np.float32(self.threshold))


class HarrisLaplace(Detector):
    """Harris corners at the scale where the Laplacian peaks (Mikolajczyk and Schmid 2004)."""

    threshold: PositiveFloat = Field(1e-9, description="Least corner response.")
    laplacian_threshold: PositiveFloat = Field(0.005, description="Least difference of Gaussians.")

    def search(self, space: ScaleSpace, octave: int, level: int) -> np.ndarray:
        levels = tuple(space.level(octave, level + above) for above in range(4))
        response = harris_response(levels[0], level_sigma(level))
        # The middle difference of these four levels lies at the integration scale.
        return _corners(response, levels, level + 1.5, self.threshold, self.laplacian_threshold)


def harris_response(smoothed: np.ndarray, sigma: float) -> np.ndarray:
    """Return det M - 0.05 trace(M)^2 for an image of blur `sigma`, integrated over 1.4 sigma."""
    dx, dy = (
        cv2.Sobel(smoothed, -1, *order, ksize=1, scale=sigma / 2, borderType=cv2.BORDER_REPLICATE)
        for order in ((1, 0), (0, 1))
    )
    return _cornerness(*(blur(product, 1.4 * sigma) for product in (dx * dx, dx * dy, dy * dy)))


@compiled
def _cornerness(xx: np.ndarray, xy: np.ndarray, yy: np.ndarray) -> np.ndarray:
    for y in range(xx.shape[0]):
        for x in range(xx.shape[1]):
            a, b, c = xx[y, x], xy[y, x], yy[y, x]
            xx[y, x] = a * c - b * b - np.float32(_HARRIS_KAPPA) * (a + c) * (a + c)
    return xx


@compiled
def _mark_peaks(plane: np.ndarray, y: int, threshold: float, marks: np.ndarray) -> None:
    """Mark the 3 x 3 maxima of a row without branching. Of equal neighbours the first wins."""
    above, row, below = plane[y - 1], plane[y], plane[y + 1]
    for x in range(len(row) - 2):
        earlier = max(max(above[x], above[x + 1]), max(above[x + 2], row[x]))
        later = max(max(below[x], below[x + 1]), max(below[x + 2], row[x + 2]))
        marks[x + 1] = (row[x + 1] > max(earlier, np.float32(threshold))) & (row[x + 1] >= later)


@compiled
def _vertex(before: float, centre: float, after: float) -> float:
    """Return the offset of the peak of the parabola through three values."""
    curvature = before - 2 * centre + after
    return 0.5 * (before - after) / curvature if curvature else 0.0


@compiled
def _corners(
    response: np.ndarray, levels: tuple, level: float, threshold: float, laplacian: float
) -> np.ndarray:
    height, width = response.shape
    found, count = np.empty((response.size // 4 + 1, 4), np.float32), 0
    marks = np.zeros(width, np.bool_)
    for y in range(1, height - 1):
        _mark_peaks(response, y, threshold, marks)
        for x in range(1, width - 1):
            if not marks[x]:
                continue
            finer = abs(levels[1][y, x] - levels[0][y, x])
            middle = abs(levels[2][y, x] - levels[1][y, x])
            coarser = abs(levels[3][y, x] - levels[2][y, x])
            if middle > max(finer, coarser, laplacian):
                peak = response[y, x]
                found[count, 0] = x + _vertex(response[y, x - 1], peak, response[y, x + 1])
                found[count, 1] = y + _vertex(response[y - 1, x], peak, response[y + 1, x])
                found[count, 2] = level + _vertex(finer, middle, coarser)
                found[count, 3] = peak
                count += 1
    return found[:count]


@compiled
def _beats_other_scales(levels: tuple, y: int, x: int, peak: float) -> bool:
    sign = np.sign(peak)
    for row in range(y - 1, y + 2):
        for column in range(x - 1, x + 2):
            finer = levels[1][row, column] - levels[0][row, column]
            coarser = levels[3][row, column] - levels[2][row, column]
            if max(sign * finer, sign * coarser) >= sign * peak:
                return False
    return True


@compiled
def _is_edge(plane: np.ndarray, y: int, x: int) -> bool:
    xx = plane[y, x - 1] - 2 * plane[y, x] + plane[y, x + 1]
    yy = plane[y - 1, x] - 2 * plane[y, x] + plane[y + 1, x]
    xy = (plane[y + 1, x + 1] - plane[y + 1, x - 1] - plane[y - 1, x + 1] + plane[y - 1, x - 1]) / 4
    return (xx + yy) ** 2 >= _EDGE_LIMIT * (xx * yy - xy * xy)


@compiled
def _blobs(levels: tuple, level: float, threshold: float) -> np.ndarray:
    height, width = levels[0].shape
    size = np.empty((height, width), np.float32)
    lower, upper = levels[1], levels[2]
    for y in range(height):
        for x in range(width):
            size[y, x] = abs(upper[y, x] - lower[y, x])
    found, count = np.empty((size.size // 4 + 1, 4), np.float32), 0
    marks = np.zeros(width, np.bool_)
    for y in range(1, height - 1):
        _mark_peaks(size, y, np.float64(threshold), marks)
        for x in range(1, width - 1):
            if not marks[x]:
                continue
            peak = upper[y, x] - lower[y, x]
            if _beats_other_scales(levels, y, x, peak) and not _is_edge(size, y, x):
                finer, coarser = lower[y, x] - levels[0][y, x], levels[3][y, x] - upper[y, x]
                found[count, 0] = x + _vertex(size[y, x - 1], size[y, x], size[y, x + 1])
                found[count, 1] = y + _vertex(size[y - 1, x], size[y, x], size[y + 1, x])
                found[count, 2] = level + _vertex(finer, peak, coarser)
                found[count, 3] = size[y, x]
                count += 1
    return found[:count]
