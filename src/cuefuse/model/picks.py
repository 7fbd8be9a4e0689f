"""Which images are most worth labelling, given their vectors."""

import heapq

import numpy as np

# So many of the most doubted images for each one that is picked.
_DOUBTED_A_PICK = 4
#: Each pair of so many images takes 4 bytes.
MOST_TO_COMPARE = 5000


def covering(vectors: np.ndarray, count: int) -> np.ndarray:
    """Pick rows in turn, each to bring all rows closest to a pick (facility location).

    Likeness is the cosine about the mean.
    """
    centred = vectors - vectors.mean(axis=0)
    centred /= np.maximum(np.linalg.norm(centred, axis=1, keepdims=True), 1e-12)
    likeness, covered = centred @ centred.T, np.full(len(centred), -1, np.float32)
    picks: list[int] = []
    # A row's gain only falls, so it is worked out again only when it seems the best.
    queue = sorted((-np.inf, row) for row in range(len(centred)))
    while queue and len(picks) < count:
        row = heapq.heappop(queue)[1]
        gain = float(np.maximum(likeness[row] - covered, 0).sum())
        if queue and (-gain, row) > queue[0]:
            heapq.heappush(queue, (-gain, row))
        else:
            picks.append(row)
            covered = np.maximum(covered, likeness[row])
    return np.array(picks)


def doubted(
    vectors: np.ndarray, probabilities: np.ndarray, multilabel: bool, count: int
) -> np.ndarray:
    """Cover the rows with the smallest margins, which by themselves would be much alike."""
    if multilabel:
        margins = np.abs(probabilities - 0.5).min(axis=1)
    else:
        margins = np.diff(np.sort(probabilities, axis=1)[:, -2:])[:, 0]
    n_doubted = max(count, min(_DOUBTED_A_PICK * count, MOST_TO_COMPARE))
    rows = np.argsort(margins, kind="stable")[:n_doubted]
    return rows[covering(vectors[rows], count)]
