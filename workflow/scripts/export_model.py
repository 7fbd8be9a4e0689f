import cuefuse.jobs.start
from cuefuse.jobs.audit import audit
from cuefuse.jobs.classifiers import read_training
from cuefuse.jobs.context import job
from cuefuse.jobs.dictionaries import read_dictionaries
from cuefuse.jobs.lists import Split, read_shard_lists
from cuefuse.jobs.models import examine, timing
from cuefuse.jobs.networks import read_networks
from cuefuse.model import Model
from cuefuse.model.predictor import Predictor
from cuefuse.storage.npz import write_arrays

with job(snakemake) as (inputs, outputs, params):
    classifier, split = params.step, Split.read(inputs.splits[0])
    features, training = read_training(classifier, split, inputs)
    stored = read_dictionaries(inputs.dictionaries, split.name)
    stored |= read_networks(inputs.networks)
    size, pixels = params.preprocessing
    predictor = Predictor.fit(
        classifier, training, stored, split.classes, size, params.step_names, pixels
    )
    files = read_shard_lists(inputs.images)
    insights = examine(predictor, split, features, files, inputs.descriptors)
    insights |= predictor.classifier.diagnostics(training)
    if params.is_timed:
        insights["time"] = timing(predictor, split, files)
    if params.is_saved:
        predictor = predictor.remembering(training, split.originals)
        insights |= audit(classifier, predictor, training)
    write_arrays(outputs.insights, insights.items())
    Model(predictor).save(outputs.model)
