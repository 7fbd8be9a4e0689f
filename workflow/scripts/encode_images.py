from pathlib import Path

import cuefuse.pipeline.start
from cuefuse.config.registry import from_settings
from cuefuse.pipeline.job import in_order, job, paths
from cuefuse.results.cache.dictionaries import read_dictionaries
from cuefuse.results.cache.features import write_encodings
from cuefuse.results.cache.images import open_pictures, reading_of
from cuefuse.results.cache.lists import read_shard_lists
from cuefuse.results.cache.networks import read_networks
from cuefuse.steps.roles import ImageContext, loaded_states, stored_form

with job(snakemake) as (inputs, outputs, params):
    step, images = from_settings(params.step), read_shard_lists(paths(inputs.images))
    loaded = loaded_states([step]) | read_networks(paths(inputs.networks))
    learned = [read_dictionaries(paths(inputs.dictionaries), split) for split in params.splits]
    states = [loaded | dictionaries for dictionaries in learned or [{}]]
    kept = paths(inputs.keypoints), paths(inputs.descriptors)
    pictures = open_pictures(step, images, *reading_of(params), *kept)

    def encode(opened):
        image, picture = opened
        return image, [stored_form(ImageContext(picture, each).output(step)) for each in states]

    encoded = in_order(encode, pictures, snakemake.threads)
    write_encodings(Path(outputs.encodings), step, params.splits, encoded)
