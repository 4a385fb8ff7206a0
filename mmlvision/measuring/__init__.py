"""What users do with a picture when they know more: measuring from guesses, and joining lines into quadrilaterals."""
