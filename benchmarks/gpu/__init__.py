"""Everything that needs a GPU, as one run: `make gpu`."""
