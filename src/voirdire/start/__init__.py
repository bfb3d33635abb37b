"""The ways to start an experiment: an example, a table, an earlier experiment, or votes made elsewhere."""
