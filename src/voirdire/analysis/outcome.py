"""What a finding or a claim comes to."""

Outcome = bool | None
"""Holds, fails or undetermined."""
WORDS = {True: "holds", False: "fails", None: "undetermined"}
