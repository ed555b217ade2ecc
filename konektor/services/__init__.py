"""Plain typed Python that imports no Django."""
