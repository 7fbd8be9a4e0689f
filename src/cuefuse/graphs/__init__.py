"""ONNX graphs, traced from formulas that are written once, in NumPy's notation."""
