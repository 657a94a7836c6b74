"""Metrics, published results and tables."""
