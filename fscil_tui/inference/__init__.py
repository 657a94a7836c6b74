"""Using a finished run: predicting, teaching it classes, reviewing its mistakes, exporting it."""
