from pathlib import Path

import cuefuse.pipeline.start
from cuefuse.pipeline.job import job
from cuefuse.runs.networks import write_network
from cuefuse.settings.registry import from_settings

with job(snakemake) as (inputs, outputs, params):
    write_network(Path(outputs.network), from_settings(params.step))
