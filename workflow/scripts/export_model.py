import cuefuse.pipeline.start
from cuefuse.model import Model
from cuefuse.model.predictor import Predictor
from cuefuse.pipeline.job import job
from cuefuse.results.audit import audit
from cuefuse.results.cache.dictionaries import read_dictionaries
from cuefuse.results.cache.distributed import take_over
from cuefuse.results.cache.features import Features
from cuefuse.results.cache.headers import by_step
from cuefuse.results.cache.lists import Split, read_shard_lists
from cuefuse.results.cache.networks import read_networks
from cuefuse.results.insights import examine, timing
from cuefuse.storage.npz import write_arrays

with job(snakemake) as (inputs, outputs, params):
    split = Split.read(inputs.splits[0])
    vectors = by_step(inputs.encodings + inputs.pyramids + inputs.compressed)
    features = Features(vectors, streamed=bool(inputs.classes))
    classifier, training = params.step, features.training(split)
    take_over(classifier, training, inputs.choices, inputs.classes)
    stored = read_dictionaries(inputs.dictionaries, split.name)
    stored |= read_networks(inputs.networks)
    size, pixels = params.reading
    predictor = Predictor.fit(
        classifier, training, stored, split.classes, size, params.step_names, pixels
    )
    files = read_shard_lists(inputs.images)
    insights = examine(predictor, split, features, files, inputs.descriptors)
    if params.is_timed:
        insights["time"] = timing(predictor, split, files)
    if params.is_saved:
        predictor = predictor.remembering(training, split.originals)
        insights |= audit(classifier, predictor, training)
    write_arrays(outputs.insights, insights.items())
    Model(predictor).save(outputs.model)
