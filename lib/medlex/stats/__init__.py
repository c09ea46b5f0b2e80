"""Statistics on arrays, without Spark. benchmarks/numerics.py compares those written here with the libraries'."""
