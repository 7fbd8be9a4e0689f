"""A saved model: prediction and evidence."""

from cuefuse.model.trained import Model

__all__ = ["Model"]
