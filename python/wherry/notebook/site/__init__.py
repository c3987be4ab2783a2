"""A folder for a notebook's PYTHONPATH."""
