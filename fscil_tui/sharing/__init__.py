"""Packs: runs and sweeps in one file, to move between stores and for others to verify."""
