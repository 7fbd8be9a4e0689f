from pathlib import Path

import cuefuse.pipeline.start
from cuefuse.core.storage import write_arrays
from cuefuse.model import Model
from cuefuse.model.predictor import Predictor
from cuefuse.pipeline.job import job, paths
from cuefuse.reporting.audit import audit
from cuefuse.reporting.insights import examine
from cuefuse.runs.dictionaries import read_dictionaries
from cuefuse.runs.divided import take_over
from cuefuse.runs.features import Features
from cuefuse.runs.images import reading_of
from cuefuse.runs.lists import Split, read_shard_lists
from cuefuse.runs.networks import read_networks
from cuefuse.settings.registry import from_settings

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
