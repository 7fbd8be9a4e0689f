import cuefuse.jobs.start
from cuefuse.dictionary.sampling import learn_from
from cuefuse.jobs.context import job
from cuefuse.jobs.dictionaries import read_samples, write_dictionaries
from cuefuse.storage.npz import read_arrays

with job(snakemake) as (inputs, outputs, params):
    step, samples = params.step, read_samples(inputs.samples)
    by_split = {split: learn_from(step, samples, pool) for split, pool in params.pools.items()}
    for split, frozen in params.frozen.items():
        (file,) = (file for file in inputs.frozen if file.match(frozen))
        by_split[split] = read_arrays(file, "")
    write_dictionaries(outputs.dictionaries, step, by_split)
