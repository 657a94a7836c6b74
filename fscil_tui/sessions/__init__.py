"""The incremental sessions: what each may see, the loop through them, and their metrics.

Nothing here imports torch. The learner that trains on images is in `training/session_training.py`.
"""
