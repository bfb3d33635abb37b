"""Stages, reservations, retries and resuming."""
