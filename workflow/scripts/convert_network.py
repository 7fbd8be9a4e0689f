from pathlib import Path

import cuefuse.pipeline.start
from cuefuse.config.registry import from_settings
from cuefuse.pipeline.job import job
from cuefuse.results.cache.networks import write_network

with job(snakemake) as (inputs, outputs, params):
    write_network(Path(outputs.network), from_settings(params.step))
