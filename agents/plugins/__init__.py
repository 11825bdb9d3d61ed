"""What strategies and behaviours share: parameters, registries, and loading users' classes."""
