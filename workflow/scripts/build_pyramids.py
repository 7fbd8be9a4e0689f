import cuefuse.pipeline.start
from cuefuse.pipeline.job import job
from cuefuse.results.cache.features import write_pyramids

with job(snakemake) as (inputs, outputs, params):
    pyramid = params.step
    write_pyramids(outputs.pyramids, pyramid, params.splits, inputs.encodings)
