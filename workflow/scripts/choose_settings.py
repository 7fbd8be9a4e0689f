from pathlib import Path

import cuefuse.pipeline.start
from cuefuse.config.registry import from_settings
from cuefuse.pipeline.job import job, paths
from cuefuse.results.cache.distributed import write_choices
from cuefuse.results.cache.features import Features
from cuefuse.results.cache.lists import Split

with job(snakemake) as (inputs, outputs, params):
    split = Split.read(Path(inputs.splits[0]))
    features = Features(paths(inputs.encodings), streamed=True)
    features.verify(split.name)
    write_choices(Path(outputs.choices), from_settings(params.step), features.training(split))
