"""From a map file to ground classes, loops and a route network."""
