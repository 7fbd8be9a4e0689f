from pathlib import Path

import cuefuse.pipeline.start
from cuefuse.pipeline.job import job, paths
from cuefuse.runs.divided import write_choices
from cuefuse.runs.features import Features
from cuefuse.runs.lists import Split
from cuefuse.settings.registry import from_settings

with job(snakemake) as (inputs, outputs, params):
    split = Split.read(Path(inputs.splits[0]))
    features = Features(paths(inputs.encodings), streamed=True)
    features.verify(split.name)
    write_choices(Path(outputs.choices), from_settings(params.step), features.training(split))
