import cuefuse.pipeline.start
from cuefuse.pipeline.job import job
from cuefuse.results.cache.distributed import write_classes
from cuefuse.results.cache.features import Features
from cuefuse.results.cache.headers import by_step
from cuefuse.results.cache.lists import Split

with job(snakemake) as (inputs, outputs, params):
    features = Features(by_step(inputs.encodings), streamed=True)
    training = features.training(Split.read(inputs.splits[0]))
    fit = params.step, training, inputs.choices[0]
    write_classes(outputs.classes, *fit, params.classes, params.divisors)
