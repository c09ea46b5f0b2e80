"""Workbooks that medlex issues for people to type answers into."""
