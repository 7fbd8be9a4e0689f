import cuefuse.jobs.start
from cuefuse.jobs.context import job
from cuefuse.jobs.distributed import write_choices
from cuefuse.jobs.features import Features
from cuefuse.jobs.headers import by_step
from cuefuse.jobs.lists import Split

with job(snakemake) as (inputs, outputs, params):
    split = Split.read(inputs.splits[0])
    features = Features(by_step(inputs.encodings), streamed=True)
    features.verify(split.name)
    write_choices(outputs.choices, params.step, features.training(split))
