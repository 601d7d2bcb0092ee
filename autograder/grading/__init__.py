"""The one queue of submissions to run, for `autograder grade` and the portal alike."""
