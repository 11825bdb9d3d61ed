"""User-written error forms, such as "that's-a" or "{verb}-it", and their matches in a corpus."""
