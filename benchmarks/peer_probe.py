"""15 Scenes from images to a score, by DINOv2 in PyTorch and scikit-learn's logistic regression.

`python -m benchmarks.peer_probe IMAGES MANIFEST` takes the first split of a cuefuse manifest, and
prints the mean class accuracy.
"""

import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from PIL import Image
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from transformers import AutoModel

from cuefuse.cues.network.hub import DEFAULT_MODEL
from cuefuse.cues.network.pixels import network_input

CORES, BATCH = 2, 4


def main(images: Path, manifest: Path) -> float:
    table = pd.read_parquet(manifest)
    table = table[table["splits"].str[0] != "unused"]
    labels, train = (
        table["labels"].str[0].to_numpy(),
        (table["splits"].str[0] == "train").to_numpy(),
    )
    network = AutoModel.from_pretrained(DEFAULT_MODEL).eval()

    def embed(paths: np.ndarray) -> np.ndarray:
        photos = (np.asarray(Image.open(images / path).convert("RGB")) for path in paths)
        pixels = torch.from_numpy(np.concatenate([network_input(x, 224, True) for x in photos]))
        with torch.inference_mode():
            tokens = network(pixel_values=pixels).last_hidden_state
        return torch.cat([tokens[:, 0], tokens[:, 1:].mean(1)], 1).numpy()

    # A batch for each core is faster than all cores on one batch.
    torch.set_num_threads(1)
    with ThreadPoolExecutor(CORES) as pool:
        batches = np.array_split(table["path"].to_numpy(), len(table) // BATCH)
        vectors = np.concatenate(list(pool.map(embed, batches)))
    probe = make_pipeline(StandardScaler(), LogisticRegression(C=0.1, max_iter=1000))
    predicted = probe.fit(vectors[train], labels[train]).predict(vectors[~train])
    return balanced_accuracy_score(labels[~train], predicted)


if __name__ == "__main__":
    print(main(*map(Path, sys.argv[1:])))
