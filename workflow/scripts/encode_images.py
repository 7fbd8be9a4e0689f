import cuefuse.pipeline.start
from cuefuse.encoding.together import Together
from cuefuse.pipeline.job import in_order, job
from cuefuse.results.cache.dictionaries import read_dictionaries
from cuefuse.results.cache.earlier import earlier_vectors, with_earlier_tokens
from cuefuse.results.cache.features import write_encodings
from cuefuse.results.cache.images import open_pictures
from cuefuse.results.cache.lists import read_shard_lists
from cuefuse.results.cache.networks import read_networks
from cuefuse.steps.roles import ImageContext, loaded_states

with job(snakemake) as (inputs, outputs, params):
    step, images = params.step, read_shard_lists(inputs.images)
    is_vectors = isinstance(step, Together)
    encoded = earlier_vectors(outputs.encodings, step, params.splits, images) if is_vectors else {}
    new = {image: path for image, path in images.items() if image not in encoded}
    loaded = loaded_states([step]) | read_networks(inputs.networks)
    learned = [read_dictionaries(inputs.dictionaries, split) for split in params.splits]
    states = [loaded | dictionaries for dictionaries in learned or [{}]]
    pictures = open_pictures(step, new, params.reading, inputs.keypoints, inputs.descriptors)
    pictures = with_earlier_tokens(pictures, step, loaded, new, params.reading)

    def encode(opened):
        image, picture = opened
        return image, [ImageContext(picture, each).output(step) for each in states]

    encoded |= dict(in_order(encode, pictures, snakemake.threads))
    write_encodings(outputs.encodings, step, params.splits, sorted(encoded.items()))
