from pathlib import Path

import cuefuse.pipeline.start
from cuefuse.config.registry import from_settings
from cuefuse.dictionary.sampling import learn_from
from cuefuse.pipeline.job import job, paths
from cuefuse.results.cache.dictionaries import read_samples, write_dictionaries
from cuefuse.storage.npz import read_arrays

with job(snakemake) as (inputs, outputs, params):
    step, samples = from_settings(params.step), read_samples(paths(inputs.samples))
    by_split = {split: learn_from(step, samples, pool) for split, pool in params.pools.items()}
    for split, frozen in params.frozen.items():
        (file,) = (file for file in paths(inputs.frozen) if file.match(frozen))
        by_split[split] = read_arrays(file, "")
    write_dictionaries(Path(outputs.dictionaries), step, by_split)
