"""Clients of model servers, the stack's own server, and the archives that hold a model."""

import os

# onnxruntime and huggingface_hub report their use by default, and read these when they are imported.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
