"""A workspace as one file: `konektor export` and `konektor apply`."""
