"""Sign-in, and the guards that every request passes."""
