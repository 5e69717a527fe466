"""The store on PostgreSQL, which several servers can share."""
