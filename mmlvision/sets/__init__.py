"""What a shape is: its distance, its fit, its extent and its parameter cost. One file per family."""
