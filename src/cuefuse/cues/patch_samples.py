"""The pixels at which a colour cue samples a keypoint's patch."""

import numpy as np

from cuefuse._native.simd import compiled

PATCH_SAMPLES = 20


@compiled
def patch_axis(centre: float, side: float, limit: int, at: np.ndarray, weights: np.ndarray) -> int:
    """Choose up to 20 pixels across a patch, and weigh them by a Gaussian of a quarter its side.

    Fills `at` and `weights`, and returns how many. Beyond the image, its border repeats.
    """
    count = max(1, min(PATCH_SAMPLES, round(side)))
    spacing = 1.0 / count
    # The Gaussian by recurrence, since exp() would cost more than the pooling that it weighs.
    offset = 0.5 * spacing - 0.5
    weight, ratio = np.exp(-8 * offset**2), np.exp(-8 * spacing * (2 * offset + spacing))
    change = np.exp(-16 * spacing**2)
    for sample in range(count):
        position = np.floor(centre + (offset + sample * spacing) * side + 0.5)
        at[sample] = min(max(int(position), 0), limit - 1)
        weights[sample] = weight
        weight, ratio = weight * ratio, ratio * change
    return count
