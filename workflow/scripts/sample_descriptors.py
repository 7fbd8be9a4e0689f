import cuefuse.jobs.start
from cuefuse.dictionary.sampling import draw_descriptors
from cuefuse.jobs.context import in_order, job
from cuefuse.jobs.descriptors import open_pictures
from cuefuse.jobs.dictionaries import write_samples
from cuefuse.jobs.lists import read_shard_lists
from cuefuse.jobs.networks import read_networks
from cuefuse.steps.roles import ImageContext, loaded_states

with job(snakemake) as (inputs, outputs, params):
    cue, listed = params.step, read_shard_lists(inputs.images)
    images = {image: listed[image] for image in params.images}
    states = loaded_states([cue]) | read_networks(inputs.networks)
    pictures = open_pictures(
        cue, images, params.preprocessing, inputs.keypoints, inputs.descriptors
    )

    def draw(opened):
        image, context = opened[0], ImageContext(opened[1], states)
        return image, draw_descriptors(context, cue, params.each, int(image, 16))

    write_samples(outputs.samples, cue, dict(in_order(draw, pictures, snakemake.threads)))
