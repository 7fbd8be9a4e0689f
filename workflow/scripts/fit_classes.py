import cuefuse.jobs.start
from cuefuse.jobs.context import job
from cuefuse.jobs.distributed import write_classes
from cuefuse.jobs.features import Features
from cuefuse.jobs.headers import by_step
from cuefuse.jobs.lists import Split

with job(snakemake) as (inputs, outputs, params):
    features = Features(by_step(inputs.encodings), streamed=True)
    training = features.training(Split.read(inputs.splits[0]))
    write_classes(
        outputs.classes,
        params.step,
        training,
        choices=inputs.choices[0],
        classes=params.classes,
        divisors=params.divisors,
    )
