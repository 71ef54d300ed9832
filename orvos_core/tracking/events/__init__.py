"""What happens to the objects that a scene follows."""
