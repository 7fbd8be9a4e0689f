import cuefuse.jobs.start
from cuefuse.jobs.context import job
from cuefuse.jobs.networks import write_network

with job(snakemake) as (inputs, outputs, params):
    write_network(outputs.network, params.step)
