from pathlib import Path

import cuefuse.pipeline.start
from cuefuse.config.registry import from_settings
from cuefuse.pipeline.job import job, paths
from cuefuse.results.cache.features import write_pyramids

with job(snakemake) as (inputs, outputs, params):
    pyramid = from_settings(params.step)
    write_pyramids(Path(outputs.pyramids), pyramid, params.splits, paths(inputs.encodings))
