import cuefuse.pipeline.start
from cuefuse.pipeline.job import in_order, job
from cuefuse.results.cache.dictionaries import read_dictionaries
from cuefuse.results.cache.features import write_encodings
from cuefuse.results.cache.images import open_pictures
from cuefuse.results.cache.lists import read_shard_lists
from cuefuse.results.cache.networks import read_networks
from cuefuse.steps.roles import ImageContext, loaded_states, stored_form

with job(snakemake) as (inputs, outputs, params):
    step, images = params.step, read_shard_lists(inputs.images)
    loaded = loaded_states([step]) | read_networks(inputs.networks)
    learned = [read_dictionaries(inputs.dictionaries, split) for split in params.splits]
    states = [loaded | dictionaries for dictionaries in learned or [{}]]
    kept = inputs.keypoints, inputs.descriptors
    pictures = open_pictures(step, images, params.reading, *kept)

    def encode(opened):
        image, picture = opened
        return image, [stored_form(ImageContext(picture, each).output(step)) for each in states]

    encoded = in_order(encode, pictures, snakemake.threads)
    write_encodings(outputs.encodings, step, params.splits, encoded)
