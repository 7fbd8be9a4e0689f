from pathlib import Path

import cuefuse.pipeline.start
from cuefuse.pipeline.job import job, paths
from cuefuse.runs.features import write_pyramids
from cuefuse.settings.registry import from_settings

with job(snakemake) as (inputs, outputs, params):
    pyramid = from_settings(params.step)
    write_pyramids(Path(outputs.pyramids), pyramid, params.splits, paths(inputs.encodings))
