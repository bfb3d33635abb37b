"""From replies to votes, to findings, to readings."""
