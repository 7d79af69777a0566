"""From a training checkpoint to the streaming ONNX file that the robot runs."""
