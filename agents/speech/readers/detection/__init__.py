"""Detection of a file's delimiter, columns, separators, speaker labels and layout."""
