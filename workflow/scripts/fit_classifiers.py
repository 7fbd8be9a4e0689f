from pathlib import Path

import cuefuse.pipeline.start
from cuefuse.pipeline.job import job, paths
from cuefuse.runs.divided import take_over
from cuefuse.runs.features import Features
from cuefuse.runs.lists import read_splits
from cuefuse.runs.scores import score_split, write_scores
from cuefuse.settings.registry import from_settings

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
