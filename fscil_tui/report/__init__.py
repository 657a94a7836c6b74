"""Presentation: tables, exports, plots and diagnostics."""
