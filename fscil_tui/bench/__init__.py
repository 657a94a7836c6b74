"""Timing a recipe, beside the plain training loop."""
