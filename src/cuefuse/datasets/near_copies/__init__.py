"""Copies of a photo: saved again, mirrored, turned, cropped, padded, recoloured, or in a burst.

Shared keypoints propose pairs in about linear time. A pair counts only if one affine map aligns
its fine detail all over, which distinct photos of one kind of thing do not share. Frames of a
fixed camera do share it, and are told apart afterwards.
"""

from cuefuse.datasets.near_copies.signature import SIDE, SIGNATURE, fingerprint

__all__ = ["FINGERPRINT_BYTES", "SIDE", "VERSION", "fingerprint"]

#: Raise this when a picture would give another signature, or signatures other pairs. Work folders
#: keep signatures, so another layout of them is also another stored format.
VERSION = 3
FINGERPRINT_BYTES = SIGNATURE.itemsize
