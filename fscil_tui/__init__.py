"""A terminal benchmark runner for few-shot class-incremental learning."""

__version__ = "0.4.0"
