from pathlib import Path

import cuefuse.pipeline.start
from cuefuse.pipeline.job import job, paths
from cuefuse.runs.divided import write_classes
from cuefuse.runs.features import Features
from cuefuse.runs.lists import Split
from cuefuse.settings.registry import from_settings

with job(snakemake) as (inputs, outputs, params):
    features = Features(paths(inputs.encodings), streamed=True)
    training = features.training(Split.read(Path(inputs.splits[0])))
    fit = from_settings(params.step), training, Path(inputs.choices[0])
    write_classes(Path(outputs.classes), *fit, params.classes, params.divisors)
