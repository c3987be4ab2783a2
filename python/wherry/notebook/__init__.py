"""Starts JupyterLab or TensorBoard in a pod, so that only Wherry's proxy can use it."""
