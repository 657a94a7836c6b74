"""The Textual dashboard. It reads the store, and acts by starting the CLI."""
