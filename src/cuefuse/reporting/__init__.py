"""Tables, figures and the report, all made from stored scores."""
