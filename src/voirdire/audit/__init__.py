"""What a design can and cannot show, before it runs."""
