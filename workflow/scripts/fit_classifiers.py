from pathlib import Path

from cuefuse.pipeline.job import job, paths
from cuefuse.runs.features import Features
from cuefuse.runs.lists import read_splits
from cuefuse.runs.scores import score_split, write_scores
from cuefuse.settings.registry import from_settings

with job(snakemake) as (inputs, outputs, params):
    classifier = from_settings(params.step)
    features = Features(paths(inputs.encodings), paths(inputs.pyramids), paths(inputs.compressed))
    scored = [
        score_split(classifier, split, features) for split in read_splits(paths(inputs.splits))
    ]
    write_scores(Path(outputs.scores), Path(outputs.fitted), classifier, scored)
