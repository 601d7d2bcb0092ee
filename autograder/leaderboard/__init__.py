"""Ranks on an exercise that is scored on hidden data. No grade depends on them."""
