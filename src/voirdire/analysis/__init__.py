"""From answers to votes, to findings, to readings."""
