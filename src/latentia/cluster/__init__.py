"""Clustering: k-means and k-medians."""
