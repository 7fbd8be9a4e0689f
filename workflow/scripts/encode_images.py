import cuefuse.jobs.start
from cuefuse.jobs.context import in_order, job
from cuefuse.jobs.descriptors import open_pictures
from cuefuse.jobs.dictionaries import read_dictionaries
from cuefuse.jobs.encodings import write_encodings
from cuefuse.jobs.lists import read_shard_lists
from cuefuse.jobs.network_cache import DescriptorCache, VectorCache
from cuefuse.jobs.networks import read_networks
from cuefuse.jobs.together import Together
from cuefuse.steps.roles import ImageContext, loaded_states

with job(snakemake) as (inputs, outputs, params):
    step, images = params.step, read_shard_lists(inputs.images)
    is_costly = isinstance(step, Together) and inputs.networks
    cache = VectorCache(outputs.encodings, step, params.splits) if is_costly else None
    cached = cache.read(images) if cache else {}
    new = {image: path for image, path in images.items() if image not in cached}
    loaded = loaded_states([step]) | read_networks(inputs.networks)
    learned = [read_dictionaries(inputs.dictionaries, split) for split in params.splits]
    states = [loaded | dictionaries for dictionaries in learned or [{}]]
    pictures = open_pictures(step, new, params.preprocessing, inputs.keypoints, inputs.descriptors)
    pictures = DescriptorCache(step, loaded, new, params.preprocessing).fill(pictures)

    def encode(opened):
        image, picture = opened
        return image, [ImageContext(picture, each).output(step) for each in states]

    encoded = dict(in_order(encode, pictures, snakemake.threads))
    write_encodings(outputs.encodings, step, params.splits, sorted((cached | encoded).items()))
    if cache:
        cache.add(encoded)
