"""The elastic worker, and the names that a model zoo imports. See docs/elastic.md."""


class Mode:
    """What an input function's data is for."""

    TRAINING = "training"
    EVALUATION = "evaluation"
    PREDICTION = "prediction"
