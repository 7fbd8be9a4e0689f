from pathlib import Path

import cuefuse.pipeline.start
from cuefuse.config.registry import from_settings
from cuefuse.pipeline.job import job, paths
from cuefuse.results.cache.features import Features, write_compressed
from cuefuse.results.cache.lists import read_splits

with job(snakemake) as (inputs, outputs, params):
    features = Features(paths(inputs.encodings), paths(inputs.pyramids), paths(inputs.compressed))
    trainings = (
        (split.name, features.training(split)) for split in read_splits(paths(inputs.splits))
    )
    write_compressed(Path(outputs.compressed), from_settings(params.step), params.sizes, trainings)
