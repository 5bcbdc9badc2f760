"""Small general-purpose functions, such as validation, text escaping and atomic writes."""
