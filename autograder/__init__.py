"""An autograder for machine-learning courses. Checks are written with `autograder.checks`."""
