from tests.fixtures.live import apply, models, rig, stack

__all__ = ["apply", "models", "rig", "stack"]
