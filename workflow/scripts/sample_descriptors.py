import cuefuse.pipeline.start
from cuefuse.dictionary.sampling import draw_descriptors
from cuefuse.pipeline.job import in_order, job
from cuefuse.results.cache.dictionaries import write_samples
from cuefuse.results.cache.images import open_pictures
from cuefuse.results.cache.lists import read_shard_lists
from cuefuse.results.cache.networks import read_networks
from cuefuse.steps.roles import ImageContext, loaded_states

with job(snakemake) as (inputs, outputs, params):
    cue, listed = params.step, read_shard_lists(inputs.images)
    images = {image: listed[image] for image in params.images}
    states = loaded_states([cue]) | read_networks(inputs.networks)
    kept = inputs.keypoints, inputs.descriptors
    pictures = open_pictures(cue, images, params.reading, *kept)

    def draw(opened):
        image, context = opened[0], ImageContext(opened[1], states)
        return image, draw_descriptors(context, cue, params.each, int(image, 16))

    write_samples(outputs.samples, cue, dict(in_order(draw, pictures, snakemake.threads)))
