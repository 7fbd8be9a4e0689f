"""What a user would write instead: DINOv2 in PyTorch, and scikit-learn's logistic regression.

`python -m benchmarks.peer_probe FOLDER` prints the mean class accuracy in five folds, in percent.
"""

import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from transformers import AutoModel

from cuefuse.networks.hub import DEFAULT_MODEL

CORES, BATCH = 2, 4
MEAN, DEVIATION = np.array([(0.485, 0.456, 0.406), (0.229, 0.224, 0.225)], np.float32)


def preprocessed(path: Path) -> np.ndarray:
    """DINOv2's own preprocessing, in one resampling: the central 224 of a short side of 256."""
    photo = Image.open(path).convert("RGB")
    corner = (np.array(photo.size) - (side := min(photo.size) * 224 / 256)) / 2
    square = photo.resize((224, 224), Image.Resampling.BICUBIC, (*corner, *(corner + side)))
    return ((np.asarray(square, np.float32) / 255 - MEAN) / DEVIATION).transpose(2, 0, 1)


def main(folder: Path) -> float:
    files = np.array(sorted(folder.glob("*/*.jpg")))
    network = AutoModel.from_pretrained(DEFAULT_MODEL).eval()

    def embed(paths: np.ndarray) -> np.ndarray:
        pixels = torch.from_numpy(np.stack(list(map(preprocessed, paths))))
        with torch.inference_mode():
            tokens = network(pixel_values=pixels).last_hidden_state
        return torch.cat([tokens[:, 0], tokens[:, 1:].mean(1)], 1).numpy()

    # A batch for each core is faster than all cores on one batch.
    torch.set_num_threads(1)
    with ThreadPoolExecutor(CORES) as pool:
        batches = np.array_split(files, len(files) // BATCH)
        vectors = np.concatenate(list(pool.map(embed, batches)))
    probe = make_pipeline(StandardScaler(), LogisticRegression(C=0.1, max_iter=1000))
    labels = [file.parent.name for file in files]
    score = cross_val_score(probe, vectors, labels, scoring="balanced_accuracy").mean()
    probe.fit(vectors, labels)
    return round(100 * score, 1)


if __name__ == "__main__":
    print(main(*map(Path, sys.argv[1:])))
