"""A small website over a course: students hand in, and instructors mark."""
