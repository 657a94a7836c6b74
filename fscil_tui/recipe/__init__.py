"""Recipes: the schema, YAML files with `extends`, and KEY=VALUE overrides."""
