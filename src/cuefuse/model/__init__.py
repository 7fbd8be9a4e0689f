"""A saved model: prediction and attribution."""

from cuefuse.model.trained import Model

__all__ = ["Model"]
