"""Books and entries: models, admin, file formats and the scanner."""
