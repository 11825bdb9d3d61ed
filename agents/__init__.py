"""Who speaks and who learns."""
