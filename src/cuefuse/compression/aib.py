"""The agglomerative information bottleneck (Slonim and Tishby 1999), exactly.

Merging words i and j loses min over m of p_i KL(P_i || m) + p_j KL(P_j || m). Since KL is at least
the squared distance of the square roots, that is at least p_i p_j / (p_i + p_j) |sqrt P_i - sqrt
P_j|^2. This bound needs no logarithm and rules out nearly every pair. A closer one takes most
of the rest.

Each word keeps only its best partner, so memory is linear. When the partner has been merged away,
the old cost is still a lower bound, and the word looks again only once that is the lowest of all.
Light words are everyone's best partners and go first, so an unmerged word looks only at heavier
ones. Its other pairs are found from their other end.
"""

import heapq

import numpy as np

from cuefuse._native.simd import compiled, load, maximum, splat, store
from cuefuse.compression.information import seen_words, with_unseen_words

_LANES = 64


def merge_tree(table: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Merge the n rows of a (words, classes) table that are not empty, cheapest first.

    Returns (n - 1, 2) pairs of nodes, where merge i makes node n + i, and the nats that each loses.
    """
    joint = table[table.sum(axis=1) > 0] / (table.sum() or 1)
    n_words, n_classes = joint.shape
    # Live nodes fill the first slots of these arrays, in tiles that are read as vectors.
    roots = np.zeros((-(-n_words // _LANES), n_classes + 1, _LANES), np.float32)
    entropies, scratch = np.zeros(n_words), np.empty(_LANES, np.float32)
    node_in, slot_of = list(range(n_words)), {word: word for word in range(n_words)}
    for slot in range(n_words):
        _enter(joint, roots, entropies, slot)

    def candidate(node: int) -> tuple[float, int, int]:
        searched = len(node_in), slot_of[node], node < n_words
        cost, slot = _best_partner(joint, roots, entropies, *searched, scratch)
        return cost, node, node_in[slot]

    queue = sorted(map(candidate, node_in)) if n_words > 1 else []
    pairs: list[tuple[int, int]] = []
    losses: list[float] = []
    while len(node_in) > 1:
        cost, node, partner = heapq.heappop(queue)
        if node not in slot_of:
            continue
        if partner in slot_of:
            merged, freed = sorted((slot_of.pop(node), slot_of.pop(partner)))
            pairs.append((node, partner))
            losses.append(cost)
            node = node_in[merged] = n_words + len(pairs) - 1
            joint[merged] += joint[freed]
            joint[freed], node_in[freed] = joint[len(node_in) - 1], node_in[-1]
            node_in.pop()
            for slot in (merged, freed)[: 1 + (freed < len(node_in))]:
                slot_of[node_in[slot]] = slot
                _enter(joint, roots, entropies, slot)
        if len(node_in) > 1:
            heapq.heappush(queue, candidate(node))
    return np.array(pairs, int).reshape(-1, 2), np.array(losses)


def cut_tree(table: np.ndarray, pairs: np.ndarray, n_clusters: int) -> np.ndarray:
    """Return each word's cluster when merging stops at `n_clusters`."""
    seen = seen_words(table, n_clusters)
    n_words = len(pairs) + 1
    top = np.arange(2 * n_words - 1)
    for merge in reversed(range(n_words - n_clusters)):
        top[pairs[merge]] = top[n_words + merge]
    return with_unseen_words(table, seen, np.unique(top[:n_words], return_inverse=True)[1])


def cut_trees(tables: list[np.ndarray], trees: list[np.ndarray], n_clusters: int) -> np.ndarray:
    """Cut each table's tree at an equal share of the clusters, which are numbered through."""
    fractions, clusters = np.array_split(np.arange(n_clusters), len(tables)), []
    for table, pairs, share in zip(tables, trees, fractions, strict=True):
        size = min(len(share), int(table.any(axis=1).sum()))
        clusters.append(share[cut_tree(table, pairs, size) if size else np.zeros(len(table), int)])
    return np.concatenate(clusters)


@compiled
def _entropy(first: np.ndarray, second: np.ndarray, gain: float) -> float:
    """Return the mass of first + gain * second, times its entropy."""
    mass = total = 0.0
    for label in range(len(first)):
        value = first[label] + gain * second[label]
        mass += value
        total -= value * np.log(value) if value > 0 else 0.0
    return total + mass * np.log(mass)


@compiled
def _close_bound(joint: np.ndarray, first: int, second: int) -> float:
    """Bound two words' loss by x ln(x / y) - x + y >= 1.5 (x - y)^2 / (x + 2y), term by term."""
    first_mass = second_mass = total = 0.0
    for label in range(joint.shape[1]):
        first_mass += joint[first, label]
        second_mass += joint[second, label]
    share = first_mass / (first_mass + second_mass)
    for label in range(joint.shape[1]):
        a, b = joint[first, label], joint[second, label]
        # What the first word would have if the two were alike. The second would have the rest.
        alike = share * (a + b)
        spread = (a + 2 * alike) * (b + 2 * (a + b - alike))
        total += (a - alike) ** 2 * 3 * (a + b) / (spread + 1e-300)
    # Less what rounding may take off the loss itself.
    return 1.5 * total - 1e-12 * (first_mass + second_mass)


@compiled
def _enter(joint: np.ndarray, roots: np.ndarray, entropies: np.ndarray, slot: int) -> None:
    mass = joint[slot].sum()
    for label in range(joint.shape[1]):
        roots[slot // _LANES, label, slot % _LANES] = np.sqrt(joint[slot, label] / mass)
    roots[slot // _LANES, -1, slot % _LANES] = mass
    entropies[slot] = _entropy(joint[slot], joint[slot], 0.0)


@compiled
def _best_partner(
    joint: np.ndarray,
    roots: np.ndarray,
    entropies: np.ndarray,
    n_live: int,
    slot: int,
    only_heavier: bool,
    bounds: np.ndarray,
) -> tuple[float, int]:
    n_classes, n_tiles = joint.shape[1], -(-n_live // _LANES)
    word_roots = roots[slot // _LANES, :, slot % _LANES].copy()
    best, partner, least_mass = np.inf, -1, word_roots[-1] * np.float32(only_heavier)
    for turn in range(n_tiles):
        # Starting from the word's own tile keeps equal words from all choosing one partner.
        tile = (slot // _LANES + turn) % n_tiles
        distance, start = splat(np.float32(0), _LANES), tile * (n_classes + 1) * _LANES
        for label in range(n_classes):
            difference = load(roots, start + label * _LANES, _LANES) - word_roots[label]
            distance += difference * difference
        masses = load(roots, start + n_classes * _LANES, _LANES)
        # The two constants allow for rounding to single precision.
        bound = (distance * 0.999 - 1e-9) * masses / (masses + word_roots[-1]) * word_roots[-1]
        # A lighter word is put out of reach, unless it is an equal one.
        lighter = maximum(least_mass - masses, np.float32(0)) * np.float32(1e30)
        store(bounds, 0, bound + lighter * maximum(bound, np.float32(0)))
        n_below = 0
        for lane in range(len(bounds)):
            n_below += bounds[lane] < np.float32(best)
        for lane in range(min(_LANES, n_live - tile * _LANES) if n_below else 0):
            other = tile * _LANES + lane
            if bounds[lane] < best and other != slot and _close_bound(joint, slot, other) < best:
                cost = _entropy(joint[slot], joint[other], 1.0) - entropies[slot] - entropies[other]
                if cost < best:
                    best, partner = cost, other
                if best <= 1e-15 * word_roots[-1]:
                    return 0.0, partner
    return best, partner
