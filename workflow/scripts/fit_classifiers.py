import cuefuse.jobs.start
from cuefuse.jobs.classifiers import describe_fit, read_training, write_scores
from cuefuse.jobs.context import job
from cuefuse.jobs.lists import read_splits


def fit_and_score(classifier, split, inputs):
    """Score the split's test images; or without any, its inner folds."""
    features, training = read_training(classifier, split, inputs)
    best = classifier.best_estimator(training)
    # This calls `best.fit(training)`, and remembers the state.
    training.state(best)
    if split.test:
        scores = features.test_output(best, split, training)
    else:
        scores = best.cross_validate(training)
    return describe_fit(classifier, split, features, training, scores)


with job(snakemake) as (inputs, outputs, params):
    scored = [fit_and_score(params.step, split, inputs) for split in read_splits(inputs.splits)]
    write_scores(outputs.scores, outputs.fitted, params.step, scored)
