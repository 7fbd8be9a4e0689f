import cuefuse.pipeline.start
from cuefuse.classifiers.svm import LeakingSvm
from cuefuse.pipeline.job import job
from cuefuse.results.cache.distributed import take_over
from cuefuse.results.cache.features import Features, FirstSplitFeatures
from cuefuse.results.cache.headers import by_step
from cuefuse.results.cache.lists import read_splits
from cuefuse.results.cache.scores import score_split, write_scores

with job(snakemake) as (inputs, outputs, params):
    classifier = params.step
    stored = by_step(inputs.encodings + inputs.pyramids + inputs.compressed)
    reader = FirstSplitFeatures if isinstance(classifier, LeakingSvm) else Features
    features, scored = reader(stored, streamed=bool(inputs.classes)), []
    for split in read_splits(inputs.splits):
        training = features.training(split)
        take_over(classifier, training, inputs.choices, inputs.classes)
        scored.append(score_split(classifier, split, features, training))
        # So that it is freed before the next split is read.
        del training
    write_scores(outputs.scores, outputs.fitted, classifier, scored)
