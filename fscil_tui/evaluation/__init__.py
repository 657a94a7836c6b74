"""The session protocol on cached features, and its metrics. Nothing here imports torch."""
