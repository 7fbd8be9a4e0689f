"""Steps, training, labels, and the values that steps exchange. Imports no stage."""
