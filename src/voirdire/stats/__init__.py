"""Pure functions on integers and fractions."""
