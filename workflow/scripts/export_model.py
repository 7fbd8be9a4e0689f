from pathlib import Path

import cuefuse.pipeline.start
from cuefuse.config.registry import from_settings
from cuefuse.model import Model
from cuefuse.model.predictor import Predictor
from cuefuse.pipeline.job import job, paths
from cuefuse.results.audit import audit
from cuefuse.results.cache.dictionaries import read_dictionaries
from cuefuse.results.cache.distributed import take_over
from cuefuse.results.cache.features import Features
from cuefuse.results.cache.images import reading_of
from cuefuse.results.cache.lists import Split, read_shard_lists
from cuefuse.results.cache.networks import read_networks
from cuefuse.results.insights import examine
from cuefuse.storage.npz import write_arrays

with job(snakemake) as (inputs, outputs, params):
    split = Split.read(Path(inputs.splits[0]))
    vectors = paths(inputs.encodings), paths(inputs.pyramids), paths(inputs.compressed)
    features = Features(*vectors, streamed=bool(inputs.classes))
    classifier, training = from_settings(params.step), features.training(split)
    take_over(classifier, training, paths(inputs.choices), paths(inputs.classes))
    stored = read_dictionaries(paths(inputs.dictionaries), split.name)
    stored |= read_networks(paths(inputs.networks))
    size, pixels = reading_of(params)
    predictor = Predictor.fit(
        classifier, training, stored, split.classes, size, params.step_names, pixels
    )
    insights = examine(predictor, split, features, read_shard_lists(paths(inputs.images)))
    if params.is_saved:
        predictor = predictor.remembering(training, split.originals)
        insights |= audit(classifier, predictor, training)
    write_arrays(Path(outputs.insights), insights.items())
    Model(predictor).save(outputs.model)
