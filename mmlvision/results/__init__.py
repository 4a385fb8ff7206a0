"""What users get back, and how it is measured, drawn and exported."""
