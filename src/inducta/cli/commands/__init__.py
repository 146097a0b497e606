"""One module per command, defining a function of the same name. Heavy imports must be lazy."""
