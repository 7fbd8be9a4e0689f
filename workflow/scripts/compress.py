from pathlib import Path

import cuefuse.pipeline.start
from cuefuse.pipeline.job import job, paths
from cuefuse.runs.features import Features, write_compressed
from cuefuse.runs.lists import read_splits
from cuefuse.settings.registry import from_settings

with job(snakemake) as (inputs, outputs, params):
    features = Features(paths(inputs.encodings), paths(inputs.pyramids), paths(inputs.compressed))
    trainings = (
        (split.name, features.training(split)) for split in read_splits(paths(inputs.splits))
    )
    write_compressed(Path(outputs.compressed), from_settings(params.step), params.sizes, trainings)
