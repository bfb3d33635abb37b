"""The public API. It joins the steps, and the command line calls it."""
