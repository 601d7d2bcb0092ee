"""An instructor's own CSV, split into a public part and a hidden part."""

from autograder.datasets.dataset import Dataset

__all__ = ["Dataset"]
