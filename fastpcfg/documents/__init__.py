"""Files, folders and tables as documents, and their sentences with the place of each."""
