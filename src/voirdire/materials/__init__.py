"""From files to items: read, clean, cut, edit, profile and compare."""
