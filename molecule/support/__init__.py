"""What several scenarios share, by subject. The hosts themselves come from the package lab."""
