"""Each file format that medlex reads. `registry.py` lists them."""
