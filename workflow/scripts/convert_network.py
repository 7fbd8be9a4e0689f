import cuefuse.pipeline.start
from cuefuse.pipeline.job import job
from cuefuse.results.cache.networks import write_network

with job(snakemake) as (inputs, outputs, params):
    write_network(outputs.network, params.step)
