"""Times every node kind and spread function at a small and a large size."""
