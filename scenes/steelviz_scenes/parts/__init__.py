"""What several scenes share: shapes, mechanisms, colours and pieces of controllers."""
