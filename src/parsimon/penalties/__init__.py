"""What a coefficient costs: the elastic net, groups and nonconvex shapes."""
