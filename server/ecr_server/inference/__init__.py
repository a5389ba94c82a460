"""Running hub encoders in ONNX Runtime."""
