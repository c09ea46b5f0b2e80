"""The file formats that medlex reads and writes back. To add one, write its module here and list it in `registry`."""
