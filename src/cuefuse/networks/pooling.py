"""A vision transformer's tokens, pooled into one vector."""

from abc import abstractmethod

import numpy as np
from pydantic import Field

from cuefuse.keypoints.samplers import CentralTiling, Tiling
from cuefuse.networks.backbone import Backbone
from cuefuse.networks.pixels import View
from cuefuse.networks.tokens import OfOneView, centred
from cuefuse.steps.attribution import Placed, per_unit
from cuefuse.steps.keypoints import Keypoints
from cuefuse.steps.roles import ImageContext, ImageStep, Vectors


class TokenPooling(ImageStep, Vectors):
    """The class token and the mean of the other tokens. Subclasses say where those come from."""

    signed = is_traced = True
    novelty_floor = 0.5

    @abstractmethod
    def tokens(self, image: ImageContext) -> np.ndarray:
        """Return (tokens, width) floats: the class token, any registers, and then the patches."""

    @abstractmethod
    def patches(self, image: ImageContext) -> Keypoints:
        """Return where the patches lie in the picture, row by row."""

    @property
    def meaning(self) -> str:
        return "the image as a whole"

    @property
    def length(self) -> int:
        return 2 * self.class_token_width

    def apply(self, image: ImageContext) -> np.ndarray:
        tokens = self.tokens(image)
        parts = np.stack([tokens[0], tokens[1:].mean(axis=0)])
        return (parts / np.linalg.norm(parts, axis=1, keepdims=True)).ravel() * 0.5**0.5

    def attribute_to_keypoints(self, image: ImageContext, attribution: np.ndarray) -> Placed:
        """Divide each value of the mean among the patches. The other tokens have no place."""
        # The graph that gives the vector also gives the tokens.
        image.output(self)
        tokens, patches = self.tokens(image), self.patches(image)
        others, of_mean = tokens[1:].astype(float), attribution[tokens.shape[1] :]
        placed = others[-len(patches.weights) :] @ per_unit(of_mean, others.sum(axis=0))
        return Placed(patches, placed, float(attribution.sum() - placed.sum()))


class PooledTokens(OfOneView, TokenPooling):
    """A network's class token and mean patch token, together of length 1."""

    @property
    def class_token_width(self) -> int:
        return self.network.dimension

    def tokens(self, image: ImageContext) -> np.ndarray:
        return centred(self.token_rows(image))


class CentralTokens(OfOneView, Vectors):
    """The mean token of the patches near the middle, of length 1."""

    signed = is_traced = True

    spread: float = Field(0.17, ge=0.1, description="A Gaussian of this share of each side.")

    @property
    def meaning(self) -> str:
        return "what lies in the middle"

    @property
    def length(self) -> int:
        return self.network.dimension

    def apply(self, image: ImageContext) -> np.ndarray:
        total = self.central_weights(self.spread) @ self.patch_tokens(image)
        return total / np.maximum(np.linalg.norm(total), 1e-12)

    def attribute_to_keypoints(self, image: ImageContext, attribution: np.ndarray) -> Placed:
        terms = self.central_weights(self.spread)[:, None] * self.patch_tokens(image).astype(float)
        return Placed(self.patches(image), terms @ per_unit(attribution, terms.sum(axis=0)))


class Pretrained(Backbone, TokenPooling):
    """A vision transformer's class token and mean patch token, together of length 1."""

    floats: bool | None = Field(True, description="Run in float32, not in int8.")
    centre: bool = Field(False, description="See only the central square, as DINOv2's authors do.")

    @property
    def class_token_width(self) -> int:
        return self.dimension

    def tokens(self, image: ImageContext) -> np.ndarray:
        view: View = "centre" if self.centre else "squeezed"
        return image.remember(
            f"{self.key} tokens", lambda: self.run(image, self.seen(image, view))[0]
        )

    def patches(self, image: ImageContext) -> Keypoints:
        tiling = CentralTiling if self.centre else Tiling
        return image.output(tiling(divisions=(self.patches_a_side,)))
