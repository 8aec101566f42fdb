"""Finding components by name: the plugin hooks, specs, and the registry."""
