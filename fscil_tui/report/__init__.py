"""Results as tables, exports, figures and diagnostics."""
