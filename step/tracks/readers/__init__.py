"""From files, tables and arrays to validated tracks."""
