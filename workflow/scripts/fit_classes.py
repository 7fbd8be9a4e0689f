from pathlib import Path

import cuefuse.pipeline.start
from cuefuse.config.registry import from_settings
from cuefuse.pipeline.job import job, paths
from cuefuse.results.cache.distributed import write_classes
from cuefuse.results.cache.features import Features
from cuefuse.results.cache.lists import Split

with job(snakemake) as (inputs, outputs, params):
    features = Features(paths(inputs.encodings), streamed=True)
    training = features.training(Split.read(Path(inputs.splits[0])))
    fit = from_settings(params.step), training, Path(inputs.choices[0])
    write_classes(Path(outputs.classes), *fit, params.classes, params.divisors)
