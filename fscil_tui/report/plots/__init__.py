"""The figures of `fscil plot`, with their captions."""
