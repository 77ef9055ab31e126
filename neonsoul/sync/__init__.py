"""One agent in several bodies, through a soul repository."""
