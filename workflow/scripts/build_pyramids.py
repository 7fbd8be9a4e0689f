import cuefuse.jobs.start
from cuefuse.jobs.context import job
from cuefuse.jobs.pyramids import write_pyramids

with job(snakemake) as (inputs, outputs, params):
    pyramid = params.step
    write_pyramids(outputs.pyramids, pyramid, params.splits, inputs.encodings)
