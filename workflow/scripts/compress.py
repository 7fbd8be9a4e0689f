import cuefuse.jobs.start
from cuefuse.jobs.compression import write_compressed
from cuefuse.jobs.context import job
from cuefuse.jobs.features import Features
from cuefuse.jobs.headers import by_step
from cuefuse.jobs.lists import read_splits

with job(snakemake) as (inputs, outputs, params):
    features = Features(by_step(inputs.encodings + inputs.pyramids + inputs.compressed))
    trainings = ((split.name, features.training(split)) for split in read_splits(inputs.splits))
    write_compressed(outputs.compressed, params.step, params.sizes, trainings)
