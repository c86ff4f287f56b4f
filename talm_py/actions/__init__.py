"""One module per verb: options in, data out, no printing."""
