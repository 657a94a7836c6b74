"""Grids of runs, on this machine's devices or on a Slurm cluster."""
