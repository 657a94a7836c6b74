"""`Table`, and the renderers that write it for the terminal, Markdown and LaTeX."""
