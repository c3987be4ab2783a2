"""What Wherry runs inside your own Python process."""
