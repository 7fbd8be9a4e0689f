import cuefuse.pipeline.start
from cuefuse.pipeline.job import job
from cuefuse.results.cache.distributed import write_choices
from cuefuse.results.cache.features import Features
from cuefuse.results.cache.headers import by_step
from cuefuse.results.cache.lists import Split

with job(snakemake) as (inputs, outputs, params):
    split = Split.read(inputs.splits[0])
    features = Features(by_step(inputs.encodings), streamed=True)
    features.verify(split.name)
    write_choices(outputs.choices, params.step, features.training(split))
