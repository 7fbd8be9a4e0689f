from pathlib import Path

import cuefuse.pipeline.start
from cuefuse.config.registry import from_settings
from cuefuse.pipeline.job import job, paths
from cuefuse.results.cache.distributed import take_over
from cuefuse.results.cache.features import Features
from cuefuse.results.cache.lists import read_splits
from cuefuse.results.cache.scores import score_split, write_scores

with job(snakemake) as (inputs, outputs, params):
    classifier = from_settings(params.step)
    stored = paths(inputs.encodings), paths(inputs.pyramids), paths(inputs.compressed)
    features, scored = Features(*stored, streamed=bool(inputs.classes)), []
    for split in read_splits(paths(inputs.splits)):
        training = features.training(split)
        take_over(classifier, training, paths(inputs.choices), paths(inputs.classes))
        scored.append(score_split(classifier, split, features, training))
        # So that it is freed before the next split is read.
        del training
    write_scores(Path(outputs.scores), Path(outputs.fitted), classifier, scored)
