"""Copies of a course: all of it in one file and back, or its assignments for another year."""
