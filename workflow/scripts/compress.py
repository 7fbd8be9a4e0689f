import cuefuse.pipeline.start
from cuefuse.pipeline.job import job
from cuefuse.results.cache.features import Features, write_compressed
from cuefuse.results.cache.headers import by_step
from cuefuse.results.cache.lists import read_splits

with job(snakemake) as (inputs, outputs, params):
    features = Features(by_step(inputs.encodings + inputs.pyramids + inputs.compressed))
    trainings = ((split.name, features.training(split)) for split in read_splits(inputs.splits))
    write_compressed(outputs.compressed, params.step, params.sizes, trainings)
