"""The engine: HCI, AO and description length. It knows no family of sets, and nothing of pictures."""
