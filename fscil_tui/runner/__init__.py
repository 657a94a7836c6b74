"""Launching runs, carrying them out, and recording what they do."""
