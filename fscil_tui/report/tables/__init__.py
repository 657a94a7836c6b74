"""Layouts of results as tables, and their renderers for the terminal, Markdown and LaTeX."""
