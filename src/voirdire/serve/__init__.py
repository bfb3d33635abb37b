"""The page on which people answer as jurors."""
