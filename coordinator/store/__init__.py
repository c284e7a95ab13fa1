"""The database: its schema, its transactions, and a module of queries for each table."""
