"""Marking by people: the answers to each question, who has which, groups, and regrade requests."""
