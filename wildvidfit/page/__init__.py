"""Try-on in a browser. It needs the `ui` extra."""
