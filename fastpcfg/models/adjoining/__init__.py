"""Models of elementary trees, trained or written by hand."""
