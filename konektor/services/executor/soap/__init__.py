"""SOAP 1.1 and 1.2. It needs lxml and zeep, so import it only where a tool uses it."""
