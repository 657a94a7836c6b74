"""From a recipe to a result: the steps that the commands share."""
